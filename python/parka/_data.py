"""Turns whatever users hold their rows in into an input for the engine."""

import datetime
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from parka import _arguments as arguments
from parka import _native
from parka._errors import Error, InvalidArgumentError, InvalidInputError
from parka._scan import Scan


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@dataclass(frozen=True)
class InputFiles:
    """Files, folders or globs to write from. What is left out is worked out from each file."""

    paths: arguments.Path | Sequence[arguments.Path]
    _: KW_ONLY
    format: str | None = None
    """parquet, csv, tsv, json, jsonl, avro, orc or arrow."""
    delimiter: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    """dmy or mdy, for dates such as 01/02/2024."""
    decimal_mark: str | None = None


Data: TypeAlias = (
    ArrowStream
    | Iterable[pa.RecordBatch]
    | Iterable[Mapping[str, Any]]
    | Mapping[str, Any]
    | arguments.Path
    | Sequence[arguments.Path]
    | InputFiles
)

# Gives the target table's schema, or None if there is no table yet. Called only when needed.
SchemaGetter: TypeAlias = Callable[[], pa.Schema | None]

_KINDS = "Arrow data, a data frame, a list of dicts, a dict of lists or a path"


@contextmanager
def opened(data: object, table_schema: SchemaGetter) -> Iterator[_native.Source]:
    """Yields `data` as a source, for the length of one native call."""
    if isinstance(data, Iterable) and not _is_whole(data):
        with converting("data"):
            data = _gather(data)
    if isinstance(data, str | os.PathLike) or _is_list_of(data, str | os.PathLike):
        data = InputFiles(data)  # type: ignore[arg-type]
    if isinstance(data, InputFiles):
        yield _files(data)
        return

    relay = _Relay()
    with converting("data"):
        rows = _as_arrow(data, table_schema)
        if isinstance(rows, Scan | pa.RecordBatchReader):
            rows = relay.wrap(rows.to_reader() if isinstance(rows, Scan) else rows)
        source = _native.Source.from_stream(rows.__arrow_c_stream__())
    try:
        yield source
    except Error:
        if relay.failure is None:
            raise
    if relay.failure is not None:
        with converting("data"):
            raise relay.failure


@contextmanager
def converting(what: str) -> Iterator[None]:
    """Reports another library's failure to produce Arrow data as bad input."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise InvalidInputError(f"cannot read {what}: {error}") from error


class _Relay:
    """Keeps the exception that ends a reader, since only its text crosses the C interface."""

    def __init__(self) -> None:
        self.failure: BaseException | None = None

    def wrap(self, reader: pa.RecordBatchReader) -> pa.RecordBatchReader:
        def batches() -> Iterator[pa.RecordBatch]:
            try:
                yield from reader
            except GeneratorExit:
                raise
            except BaseException as failure:
                self.failure = failure
                raise

        return pa.RecordBatchReader.from_batches(reader.schema, batches())


def _is_whole(data: object) -> bool:
    """Whether `data` is more than the items that iterating over it gives."""
    return isinstance(data, str | bytes | Mapping) or hasattr(type(data), "__arrow_c_stream__")


def _gather(items: Iterable[Any]) -> Any:
    """Record batches stay a stream; rows and paths become a list."""
    rest = iter(items)
    head = list(itertools.islice(rest, 1))
    if head and isinstance(head[0], pa.RecordBatch):
        return pa.RecordBatchReader.from_batches(head[0].schema, itertools.chain(head, rest))
    return [*head, *rest]


def _is_list_of(data: object, item_type: Any) -> bool:
    return isinstance(data, list) and bool(data) and all(isinstance(x, item_type) for x in data)


def _files(files: InputFiles) -> _native.Source:
    paths = files.paths if isinstance(files.paths, list | tuple) else [files.paths]
    options = _native.FileOptions(
        format=arguments.optional_text("format", files.format),
        delimiter=arguments.optional_text("delimiter", files.delimiter),
        encoding=arguments.optional_text("encoding", files.encoding),
        date_order=arguments.optional_text("date_order", files.date_order),
        decimal_mark=arguments.optional_text("decimal_mark", files.decimal_mark),
    )
    return _native.Source.from_files([arguments.path("a file", path) for path in paths], options)


def _as_arrow(data: object, table_schema: SchemaGetter) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        return _from_pandas(data)
    if hasattr(data, "__arrow_c_stream__"):
        return data
    if isinstance(data, Mapping):
        return _from_columns(data, table_schema)
    if not isinstance(data, list):
        arguments.refuse("data", _KINDS, data)
    if not data:
        schema = table_schema()
        if schema is None:
            raise InvalidInputError("cannot create a table from an empty list: it has no columns")
        return schema.empty_table()
    for row in data:
        if not isinstance(row, Mapping):
            arguments.refuse("each row of data", "a dict", row)
    # pyarrow's own from_pylist would drop the columns that the first row lacks.
    names = {name: None for row in data for name in row}
    return _from_columns({name: [row.get(name) for row in data] for name in names}, table_schema)


def _from_pandas(frame: Any) -> pa.Table:
    """A named index is data; an unnamed one is only row numbers."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return pa.Table.from_pandas(frame.reset_index(named) if named else frame, preserve_index=False)


def _from_columns(columns: Mapping[Any, Any], table_schema: SchemaGetter) -> pa.Table:
    arrays = {}
    for name, values in columns.items():
        arguments.text("a column's name", name)
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise InvalidArgumentError(
                f"column {name!r} must be a list of values; write one row as [{{...}}]"
            )
        with converting(f"column {name!r}"):
            arrays[name] = _column(name, values, table_schema)
    return pa.table(arrays)


def _column(name: str, values: Any, table_schema: SchemaGetter) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, list | tuple):
        first = next((value for value in values if value is not None), None)
        # Inference takes every dict for a struct; only the table can say that it is a map.
        if isinstance(first, Mapping | list | tuple) and (schema := table_schema()) is not None:
            index = schema.get_field_index(name)
            if index >= 0 and _holds_map(schema.types[index]):
                return pa.array(values, schema.types[index])
        # Inference would make them all like the first, dropping times of day or zones.
        if isinstance(first, datetime.date):
            kinds = {_kind_of_time(value) for value in values if value is not None}
            if len(kinds) > 1:
                raise ValueError(f"it mixes {' and '.join(sorted(kinds))}")
    return pa.array(values)


def _kind_of_time(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return "naive datetimes" if value.tzinfo is None else "zoned datetimes"
    return "dates" if isinstance(value, datetime.date) else "other values"


def _holds_map(type: pa.DataType) -> bool:
    children = (type.field(i).type for i in range(type.num_fields))
    return pa.types.is_map(type) or any(map(_holds_map, children))
