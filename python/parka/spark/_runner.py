"""Runs the engine's tasks as Spark jobs."""

import functools
from collections.abc import Mapping

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

from parka import distributed
from parka.spark import _batches, _options, _types


class Executors:
    """Those of one session. A failed task is retried by Spark, as any other."""

    def __init__(self, spark: SparkSession, options: Mapping[str, str]) -> None:
        self._context = spark.sparkContext
        self._cores = int(self._context.getConf().get("spark.task.cpus", "1"))
        self._options = {"parka.threads": str(self._cores)} | _options.for_tasks(options)

    def runner(self) -> distributed.Runner:
        slots = self._context.defaultParallelism // self._cores
        return distributed.Runner(self._run, max(slots, 1))

    def run_on_rows(self, frame: DataFrame, schema: pa.Schema, task: bytes) -> list[bytes]:
        """Each of the frame's partitions is one piece of the input."""
        options = self._options

        def run(batches: _batches.Batches) -> bytes:
            piece = TaskContext.get().partitionId()
            rows = _types.input_rows(batches, schema)
            return distributed.run_input_task(task, piece, rows, options)

        return _batches.consume(frame, run)

    def _run(self, tasks: list[bytes]) -> list[bytes]:
        run = functools.partial(distributed.run_task, options=self._options)
        return list(self._context.parallelize(tasks, len(tasks)).map(run).collect())
