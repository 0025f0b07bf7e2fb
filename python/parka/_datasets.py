"""Scans that DuckDB plans itself, with the columns and the filter that its query needs."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.dataset

from parka import _arguments as arguments
from parka import _native
from parka._scan import Scan

if TYPE_CHECKING:
    from parka._table import Table

META_COLUMNS = [
    f"_hoodie_{name}"
    for name in ["commit_time", "commit_seqno", "record_key", "partition_path", "file_name"]
]

Plan = Callable[[list[str], Any], Scan]


def filter_word(column: str) -> str:
    return "`" + column.replace("`", "``") + "`"


def plan_scan(
    table: "Table",
    columns: list[str] | None,
    text: str = "",
    expression: Any = None,
    *,
    as_of: str = "",
    read_optimized: bool = False,
    since: str = "",
    until: str | None = None,
) -> Scan:
    """With a filter in both of its forms. All columns include the meta columns."""
    selection = _native.Selection(
        columns=columns,
        filter=text,
        arrow_filter=b"" if expression is None else arguments.serialized(expression),
        meta=columns is None,
        limit=None,
    )
    if since:
        return Scan(
            table._native.changes(_native.ChangesOptions(selection, since, until or "", False))
        )
    return Scan(table._native.read(_native.ScanOptions(selection, as_of, read_optimized)))


class ScanDataset(pyarrow.dataset.Dataset):  # type: ignore[misc]
    """As much of a dataset as DuckDB uses. It does not apply a filter again that it passes on."""

    def __init__(self, schema: pa.Schema, plan: Plan) -> None:
        self._schema = pa.schema([field.with_type(_precise(field.type)) for field in schema])
        self._failure: BaseException | None = None
        self.plan = plan

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def scanner(self, columns: list[str] | None = None, filter: Any = None, **_: Any) -> "_Scanner":
        names = self._schema.names if columns is None else columns
        schema = pa.schema([self._schema.field(name) for name in names])
        return _Scanner(pa.RecordBatchReader.from_batches(schema, self._batches(schema, filter)))

    def raise_failure(self) -> None:
        """What ended a scan, of which DuckDB passes on only the text."""
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure from None

    def _batches(self, schema: pa.Schema, filter: Any) -> Iterator[pa.RecordBatch]:
        try:
            scan = self.plan(schema.names, filter)
            same = scan.schema.equals(schema)
            for batch in scan.to_batches():
                yield batch if same else batch.cast(schema)
        except GeneratorExit:
            raise
        except BaseException as failure:
            self._failure = failure
            raise


class _Scanner:
    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self._reader = reader

    def to_reader(self) -> pa.RecordBatchReader:
        return self._reader


def _precise(type: pa.DataType) -> pa.DataType:
    """DuckDB would cut a filter's microseconds off to suit a column of milliseconds."""
    if pa.types.is_timestamp(type):
        return pa.timestamp("us", type.tz)
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_precise(field.type)) for field in type])
    return pa.time64("us") if pa.types.is_time(type) else type
