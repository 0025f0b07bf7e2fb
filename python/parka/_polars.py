"""A lazy Polars frame over a table."""

import datetime
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from parka._datasets import filter_word
from parka._scan import Scan

_COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CHOICES_MAX = 10_000


def lazy_frame(schema: pa.Schema, plan: Callable[[list[str], str], Scan]) -> Any:
    """`plan` takes columns, and a filter that may let more rows pass than the frame's."""

    def source(
        columns: list[str] | None, predicate: Any, limit: int | None, _: int | None
    ) -> Iterator[Any]:
        wanted = columns or schema.names
        tested = [] if predicate is None else predicate.meta.root_names()
        # Given both, Polars means the limit to come first.
        text = None if predicate is None or limit is not None else _as_filter(predicate, schema)
        for batch in plan(list(dict.fromkeys([*wanted, *tested])), text or "").to_batches():
            frame = pl.DataFrame(batch.slice(0, limit))
            yield (frame if predicate is None else frame.filter(predicate)).select(wanted)
            if limit is not None and (limit := limit - frame.height) <= 0:
                return

    return register_io_source(source, schema=pl.DataFrame(schema.empty_table()).schema)


def _as_filter(test: Any, schema: pa.Schema) -> str | None:
    """None if nothing is known. Polars does not say what an expression is, but can compare two."""
    parts = test.meta.pop()
    if len(parts) == 2:
        for a, b in (parts, parts[::-1]):
            if test.meta.eq(a & b):
                return " AND ".join(filter(None, (_as_filter(p, schema) for p in parts))) or None
            if test.meta.eq(a | b):
                first, second = (_as_filter(part, schema) for part in parts)
                return f"({first} OR {second})" if first and second else None
    columns = [part for part in parts if part.meta.is_column()]
    if len(columns) != 1 or any(p.meta.root_names() for p in parts if not p.meta.is_column()):
        return None
    [column], constants = columns, [part for part in parts if not part.meta.is_column()]
    field = schema.field(column.meta.output_name())
    name = filter_word(field.name)
    if not constants:
        forms = {"IS NULL": column.is_null(), "IS NOT NULL": column.is_not_null()}
        return next((f"{name} {text}" for text, form in forms.items() if test.meta.eq(form)), None)
    for pair in (constants, constants[::-1]) if len(constants) == 2 else ():
        if test.meta.eq(column.is_between(*pair)):
            return _as_filter((column >= pair[0]) & (column <= pair[1]), schema)
    values = pl.select(constants[0]).to_series().to_list()
    if test.meta.eq(column.is_in(constants[0])):
        choices = values[0] if len(values) == 1 and isinstance(values[0], list) else values
        texts = [_as_literal(choice, field.type) for choice in choices[: _CHOICES_MAX + 1]]
        known = 0 < len(texts) <= _CHOICES_MAX and all(texts)
        return f"{name} IN ({', '.join(map(str, texts))})" if known else None
    text = _as_literal(values[0], field.type) if len(values) == 1 else None
    for symbol, compare in _COMPARISONS.items() if text else ():
        if test.meta.eq(compare(column, constants[0])):
            return f"{name} {symbol} {text}"
        if test.meta.eq(compare(constants[0], column)):
            return f"{text} {symbol} {name}"
    return None


def _as_literal(value: object, type: pa.DataType) -> str | None:
    """Only of the column's own kind, so that no rule of conversion comes into it."""
    if type == pa.float64() and isinstance(value, float) and math.isfinite(value):
        return repr(value)
    if isinstance(value, bool):
        return str(value) if type == pa.bool_() else None
    if pa.types.is_integer(type) and isinstance(value, int):
        return str(value)
    if type == pa.string() and isinstance(value, str) and "\\" not in value:
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, datetime.datetime):
        fits = pa.types.is_timestamp(type) and (type.tz is None) == (value.tzinfo is None)
        return f"TIMESTAMP '{value.isoformat()}'" if fits else None
    return f"DATE '{value}'" if type == pa.date32() and isinstance(value, datetime.date) else None
