"""One evaluation of one statement: what it reads, and running its SQL in DuckDB."""

import contextlib
import copy
import re
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import duckdb
import pyarrow as pa
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from parka._datasets import ScanDataset
from parka._errors import Error, InvalidArgumentError, InvalidInputError, IoError, UnsupportedError
from parka.sql._interrupts import batches_of
from parka.sql._operators import NARROW_MARK
from parka.sql._scope import Query
from parka.sql._session import Session
from parka.sql._statement import Refusal, Statement
from parka.sql._types import duck_name
from parka.sql._values import Parameters, Value

_HELD_BYTES_MAX = 64 << 20
_KINDS: dict[str, type[Error]] = {
    "Binder": InvalidArgumentError,
    "Catalog": InvalidArgumentError,
    "Parser": UnsupportedError,
    "Not implemented": UnsupportedError,
    "IO": IoError,
    "Out of Memory": IoError,
}


class Context:
    def __init__(
        self, session: Session, statement: Statement, parameters: Mapping[str, Any]
    ) -> None:
        self.session = session
        self.statement = statement
        self.zone = session.zone
        self.inputs: dict[str, Any] = {}
        # Of each table that it reads, the commit at which it first found it.
        self.positions: dict[str, str] = {}
        self._parameters = parameters
        self._aliases: dict[int, str] = {}

    def afresh(self) -> "Context":
        return Context(self.session, self.statement, self._parameters)

    def within(self, statement: Statement) -> "Context":
        """For the text of a view."""
        inner = copy.copy(self)
        inner.statement, inner._parameters = statement, {}
        return inner

    def alias(self, node: object | None = None) -> str:
        """A name for DuckDB. A node keeps its own, so that an expression always gives one text."""
        key = -len(self._aliases) if node is None else id(node)
        return self._aliases.setdefault(key, f"t{len(self._aliases) + 1}")

    def add_input(self, rows: Any) -> str:
        name = f"input_{len(self.inputs) + 1}"
        self.inputs[name] = rows
        return name

    def parameter(self, name: str) -> Any:
        if name not in self._parameters:
            raise Refusal(f"no value is given for {'?' if name[0] == '?' else ':' + name}")
        return self._parameters[name]

    @contextlib.contextmanager
    def blaming(self, node: exp.Expr) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.statement.fail(node, str(refusal), refusal.kind)

    def evaluate(self, value: Value) -> Any:
        if isinstance(value.constant, str | int):
            return value.constant
        return self.first_row(Query(f"SELECT {value.sql}", ["value"], [value.type]))[0]

    def first_row(self, query: Query) -> list[Any]:
        """Empty if there is none."""
        limited = Query(f"SELECT * FROM ({query.sql}) LIMIT 1", query.names, query.types)
        rows = pa.Table.from_batches(list(self.batches(limited)), schema_of(query))
        return [column[0].as_py() for column in rows.columns if rows.num_rows]

    @contextlib.contextmanager
    def cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """It knows the inputs, and its failures become Parka's."""
        datasets = [rows for rows in self.inputs.values() if isinstance(rows, ScanDataset)]
        try:
            with self.session.cursor(self.zone) as cursor:
                for name, rows in self.inputs.items():
                    cursor.register(name, rows)
                yield cursor
        except (duckdb.Error, OSError, RuntimeError, pa.ArrowException) as error:
            for dataset in datasets:
                dataset.raise_failure()
            raise _converted(error) from None

    def check(self, query: Query) -> None:
        """Has DuckDB look the query over."""
        with self.cursor() as cursor:
            cursor.sql(final_sql(query))

    def batches(self, query: Query) -> Generator[pa.RecordBatch, None, None]:
        is_narrow, started = NARROW_MARK in query.sql, False
        try:
            for batch in self._batches(query, wide=False):
                started = True
                yield batch
        except InvalidInputError as error:
            if started or not is_narrow or "DECIMAL(18" not in str(error):
                raise
            yield from self._batches(query, wide=True)

    def held(self, query: Query) -> pa.Table | None:
        """The rows, unless they are too many to keep in memory."""
        kept, size = [], 0
        with contextlib.closing(self.batches(query)) as batches:
            for batch in batches:
                kept.append(batch)
                size += batch.get_total_buffer_size()
                if size > _HELD_BYTES_MAX:
                    return None
        return pa.Table.from_batches(kept, schema_of(query))

    def reader(self, query: Query) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(schema_of(query), self.batches(query))

    def _batches(self, query: Query, *, wide: bool) -> Iterator[pa.RecordBatch]:
        schema = schema_of(query)
        with self.cursor() as cursor:
            for batch in batches_of(cursor, final_sql(query, wide=wide)):
                columns = [_as_type(*pair) for pair in zip(batch.columns, query.types, strict=True)]
                yield pa.RecordBatch.from_arrays(columns, schema=schema)


def bind_parameters(statement: Statement, given: Parameters | None) -> Mapping[str, Any]:
    if given is None or isinstance(given, Mapping):
        return given or {}
    marks = [f"?{t.start}" for t in statement.tokens if t.token_type == TokenType.PLACEHOLDER]
    if isinstance(given, str | bytes) or not hasattr(given, "__len__") or len(given) != len(marks):
        raise InvalidArgumentError(
            "parameters must be a dict for :names, or a list "
            f"with a value for each of the {len(marks)} ?"
        )
    return dict(zip(marks, given, strict=True))


def schema_of(query: Query) -> pa.Schema:
    return pa.schema(list(zip(query.names, query.types, strict=True)))


def final_sql(query: Query, *, wide: bool = False) -> str:
    rows = query.as_relation("result")
    columns = ", ".join(f"CAST({c.value.sql} AS {duck_name(c.value.type)})" for c in rows.columns)
    pieces = f"SELECT {columns} FROM {rows.sql}".split(NARROW_MARK)
    if wide:
        pieces[1::2] = ["38"] * (len(pieces) // 2)
    return "".join(pieces)


def _as_type(column: pa.Array, type: pa.DataType) -> pa.Array:
    """DuckDB has its own names for zones and for the items of lists, and no type for nulls."""
    if column.type.equals(type, check_metadata=True):
        return column
    if pa.types.is_null(type):
        return pa.nulls(len(column))
    return (
        pa.array(column.to_pylist(), type)
        if "null" in re.findall(r"\w+(?=[>,])", str(type))
        else column.cast(type)
    )


def _converted(error: Exception) -> BaseException:
    text = str(error).partition("\n\nLINE ")[0].strip()
    if isinstance(error, duckdb.InterruptException) or "interrupted" in text[:40].lower():
        return KeyboardInterrupt()
    kind, found, message = text.partition(" Error: ")
    return _KINDS.get(kind, InvalidInputError)(message if found else text)
