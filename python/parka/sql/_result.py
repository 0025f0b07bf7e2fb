"""The outcome of a statement."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from parka._results import Commit
from parka._scan import Rows


class Result(Rows):
    """A query's rows are computed when they are read, each time from the snapshots that it was
    planned on. Any other statement has been carried out.
    """

    def __init__(
        self,
        schema: pa.Schema | None = None,
        batches: Callable[[], Iterable[pa.RecordBatch]] = tuple,
        commit: Commit | None = None,
    ) -> None:
        self._schema = pa.schema([]) if schema is None else schema
        self._batches = batches
        self.commit = commit
        """What an INSERT, UPDATE, DELETE, MERGE or the like did; otherwise None."""
        self._is_echo = False  # of a setting that was just given

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Streams the rows. Dropping the iterator stops the work."""
        return iter(self._batches())

    def fetchall(self) -> list[tuple[Any, ...]]:
        """The rows as tuples of Python values."""
        return [
            row
            for batch in self.to_batches()
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        ]

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__()

    def __repr__(self) -> str:
        return (
            f"<parka.sql.Result of {self.commit or ', '.join(self._schema.names) or 'no columns'}>"
        )


_KINDS = {"": pa.string(), "int": pa.int32(), "long": pa.int64(), "bool": pa.bool_()}


def listing(columns: str, rows: Iterable[Sequence[Any]]) -> Result:
    """`columns` is like "name size:long", where a column without a type holds text."""
    schema = pa.schema(
        [(name, _KINDS[kind]) for name, _, kind in (c.partition(":") for c in columns.split())]
    )
    table = pa.Table.from_pylist(
        [dict(zip(schema.names, row, strict=True)) for row in rows], schema
    )
    return Result(schema, table.to_batches)
