"""The batch and streaming sinks. Executors stage their rows, and the driver's machine merges them.

A Python data source cannot ask for a shuffle, or start a second round of tasks.
"""

import contextlib
import dataclasses
import itertools
import uuid
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import (
    DataSourceArrowWriter,
    DataSourceStreamArrowWriter,
    WriterCommitMessage,
)

from parka import distributed
from parka._data import Data
from parka._errors import InvalidArgumentError, IoError
from parka.spark import _operations, _options, _types

# Spark keeps it in the checkpoint location. So it outlives a restart, and changes whenever batch
# numbers start again from 0.
_QUERY_ID = "sql.streaming.queryId"


@dataclasses.dataclass
class Staged(WriterCommitMessage):
    group: str
    """Shared by every attempt of every task, so that what lost ones left can be discarded too."""
    name: str | None
    """None if the task had no rows."""


class _Sink:
    def __init__(
        self, path: str, options: Mapping[str, str], schema: pa.Schema, overwrite: bool
    ) -> None:
        self._path = path
        self._options = dict(options)
        self._unused = _operations.unused_columns(path, options, schema.names)
        self._schema = pa.schema([field for field in schema if field.name not in self._unused])
        self._overwrite = overwrite

    def _operation(self) -> _operations.Operation:
        mode = "overwrite" if self._overwrite else "append"
        operation = _operations.resolve(self._path, None, mode, self._options)
        assert operation is not None  # only the mode "ignore" gives none
        return operation

    def _stage(self, batches: Iterator[pa.RecordBatch], group: str) -> Staged:
        filled = (batch.drop_columns(self._unused) for batch in batches if batch.num_rows > 0)
        first = next(filled, None)
        if first is None:
            return Staged(group, None)
        rows = _types.input_rows(itertools.chain([first], filled), self._schema)
        return Staged(group, self._keep(rows, group))

    def _merge(
        self, staged: Sequence[Staged], group: str, checkpoint: distributed.Checkpoint | None = None
    ) -> None:
        operation = self._operation()
        if operation.name == "delete_partition":
            _operations.delete_partitions(self._path, operation)
            return
        # Even without rows, a write creates or empties the table.
        names = [piece.name for piece in staged if piece.name] or [
            self._keep(self._schema.empty_table(), group)
        ]
        distributed.write_staged(
            self._path, names, operation.name, options=operation.options, checkpoint=checkpoint
        )

    def _discard(self, group: str) -> None:
        # This must not make a failure of a commit, or hide the cause of one. A sweep gets the rest.
        with contextlib.suppress(IoError):
            options = _options.for_tasks(self._options)
            names = distributed.list_staged(self._path, group, options)
            distributed.discard_staged(self._path, names, options)

    def _keep(self, rows: Data, group: str) -> str:
        return distributed.stage(self._path, rows, _options.for_tasks(self._options), owner=group)


class BatchWriter(_Sink, DataSourceArrowWriter):
    """Spark may leave an attempt running after the job has ended, by success or failure.

    So the job stages a token, and discards that first. An attempt that finds it gone clears up.
    """

    def __init__(
        self, path: str, options: Mapping[str, str], schema: pa.Schema, overwrite: bool
    ) -> None:
        super().__init__(path, options, schema, overwrite)
        self._group = str(uuid.uuid4())
        self._operation()  # refuses a wrong job before it computes its rows
        self._token = f"{self._group} runs"
        self._keep(self._schema.empty_table(), self._token)

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Staged:
        self._check_running()
        staged = self._stage(iterator, self._group)
        self._check_running(staged.name)
        return staged

    def commit(self, messages: list[Staged | None]) -> None:
        try:
            self._merge([piece for piece in messages if piece], self._group)
        finally:
            self._end()

    def abort(self, messages: list[Staged | None]) -> None:
        self._end()

    def _end(self) -> None:
        self._discard(self._token)
        self._discard(self._group)

    def _check_running(self, staged: str | None = None) -> None:
        options = _options.for_tasks(self._options)
        if not distributed.list_staged(self._path, self._token, options):
            if staged:
                distributed.discard_staged(self._path, staged, options)
            raise IoError(
                f"the write to {self._path} has ended, or its driver sees other files at that path"
            )


class StreamWriter(_Sink, DataSourceStreamArrowWriter):
    """Each commit holds its query's id and batch number, by which a repeated batch is known.

    Spark makes a new writer for each call, and tells only tasks which query they belong to.
    """

    def __init__(
        self, path: str, options: Mapping[str, str], schema: pa.Schema, overwrite: bool
    ) -> None:
        super().__init__(path, options, schema, overwrite)
        if options.get(_options.OPERATION, "").strip().lower() == "delete_partition":
            raise InvalidArgumentError("a stream cannot have the operation delete_partition")

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Staged:
        return self._stage(iterator, TaskContext.get().getLocalProperty(_QUERY_ID))

    def commit(self, messages: list[Staged | None], batchId: int) -> None:
        staged = [piece for piece in messages if piece]
        query = staged[0].group
        try:
            if self._overwrite or any(piece.name for piece in staged):
                self._merge_once(staged, query, batchId)
        finally:
            self._discard(query)

    def abort(self, messages: list[Staged | None], batchId: int) -> None:
        # If no task finished, the query's next commit discards what they left.
        for query in {piece.group for piece in messages if piece}:
            self._discard(query)

    def _merge_once(self, staged: Sequence[Staged], query: str, batch: int) -> None:
        name = f"parka.spark.query.{query}"
        found = distributed.find_checkpoint(self._path, name, _options.for_tasks(self._options))
        if batch > int(found.values.get(name, -1)):
            self._merge(staged, query, dataclasses.replace(found, values={name: str(batch)}))
