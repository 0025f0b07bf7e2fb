"""Runs the engine's tasks as Spark jobs."""

import functools
from collections.abc import Mapping

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

from parka import distributed
from parka.spark import _batches, _files, _options, _types


class Executors:
    """Those of one session. A failed task is retried by Spark, as any other."""

    def __init__(self, spark: SparkSession, options: Mapping[str, str]) -> None:
        self._context = spark.sparkContext
        self._cores = int(self._context.getConf().get("spark.task.cpus", "1"))
        self._options = {"parka.threads": str(self._cores)} | _options.for_tasks(options)
        self._reads_files = (
            _options.choice(options, _options.DIRECT_READ, "true", "false") == "true"
        )

    def runner(self) -> distributed.Runner:
        slots = self._context.defaultParallelism // self._cores
        return distributed.Runner(self._run, max(slots, 1))

    def run_on_input(
        self, frame: DataFrame, schema: pa.Schema, table: str, task: bytes
    ) -> list[bytes]:
        """Each of the frame's partitions is one piece of the input."""
        files = _files.behind(frame, table) if self._reads_files else None
        results = files and self._run_on_files(files, schema, task)
        return results or self._run_on_rows(frame, schema, task)

    def _run_on_files(self, files: _files.Files, schema: pa.Schema, task: bytes) -> list[bytes]:
        """Empty unless every piece could be read. The attempts are then like any failed ones."""
        options, columns = self._options, files.columns

        def run(piece: tuple[int, list[_files.Part]]) -> bytes | None:
            number, parts = piece
            reading = _files.Reading(parts, columns, schema, options)
            result = distributed.run_input_task(task, number, reading.rows(), options)
            return None if reading.has_failed else result

        pieces = self._context.parallelize(list(enumerate(files.pieces)), len(files.pieces))
        results = pieces.map(run).collect()
        return [] if None in results else list(results)

    def _run_on_rows(self, frame: DataFrame, schema: pa.Schema, task: bytes) -> list[bytes]:
        options = self._options

        def run(batches: _batches.Batches) -> bytes:
            piece = TaskContext.get().partitionId()
            rows = _types.input_rows(batches, schema)
            return distributed.run_input_task(task, piece, rows, options)

        return _batches.consume(frame, run)

    def _run(self, tasks: list[bytes]) -> list[bytes]:
        run = functools.partial(distributed.run_task, options=self._options)
        return list(self._context.parallelize(tasks, len(tasks)).map(run).collect())
