"""Literals and type names in sqlglot's trees."""

import decimal
import math
import re
from collections.abc import Mapping

import pyarrow as pa
from sqlglot import exp

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._statement import Refusal
from parka.sql._values import Interval, Value, literal
from parka.sql.functions import apply

# In months, days and microseconds.
_UNITS = {
    "year": (12, 0, 0),
    "month": (1, 0, 0),
    "week": (0, 7, 0),
    "day": (0, 1, 0),
    "hour": (0, 0, 3600 * 10**6),
    "minute": (0, 0, 60 * 10**6),
    "second": (0, 0, 10**6),
    "millisecond": (0, 0, 10**3),
    "microsecond": (0, 0, 1),
}
_TYPE_NAMES = {
    "TEXT": "string",
    "VARBINARY": "binary",
    "TIMESTAMPTZ": "timestamp",
    "TIMESTAMPLTZ": "timestamp",
    "TIMESTAMPNTZ": "timestamp_ntz",
}
_SPANNED = ["year", "month", "day", "hour", "minute", "second"]
_AMOUNT = r"[+-]?\d+(?:\.\d+)?"


def number(text: str) -> Value:
    kind = float if "e" in text.lower() else decimal.Decimal if "." in text else int
    try:
        value = kind(text)
    except (ValueError, ArithmeticError):
        raise Refusal(f"{text[:50]} is not a number") from None
    if value in (math.inf, -math.inf):
        raise Refusal(f"{text[:50]} is too large for a double")
    return literal(value)


def parameter(value: object) -> Value:
    if isinstance(value, list | tuple):
        return apply("array", *map(parameter, value))
    if isinstance(value, Mapping):
        return apply("map", *(parameter(x) for pair in value.items() for x in pair))
    return literal(value)


def interval(node: exp.Interval) -> Value:
    unit, text = node.args.get("unit"), node.name.strip().lower()
    if not isinstance(node.this, exp.Literal):
        raise Refusal("an interval needs a literal; multiply one instead", UnsupportedError)
    if isinstance(unit, exp.IntervalSpan):
        ends = [end.name.lower() for end in (unit.this, unit.expression)]
        first, last = (_SPANNED.index(end) if end in _SPANNED else 0 for end in ends)
        sign, amounts = "-" * text.startswith("-"), re.split("[- :]", text.lstrip("+-"))
        if len(amounts) == last + 1 - first:
            text = " ".join(
                f"{sign}{n} {name}" for n, name in zip(amounts, _SPANNED[first:], strict=False)
            )
    elif unit is not None:
        text += " " + unit.name.lower()
    part = rf"\s*({_AMOUNT})\s+({'|'.join(_UNITS)})s?"
    if not re.fullmatch(f"(?:{part})+", text):
        raise Refusal(f"cannot read the interval {text[:50]}")
    parts = [(decimal.Decimal(amount), _UNITS[name]) for amount, name in re.findall(part, text)]
    if any(amount % 1 and sizes != _UNITS["second"] for amount, sizes in parts):
        raise Refusal("in an interval, only seconds can have a fraction")
    months, days, micros = (
        int(sum(amount * sizes[i] for amount, sizes in parts)) for i in range(3)
    )
    return literal(Interval(months, days, micros, has_time=any(sizes[2] for _, sizes in parts)))


def type_of(node: exp.Expr) -> pa.DataType:
    kind, parts = node.this.name if isinstance(node.this, exp.DType) else "", node.expressions
    if kind == "ARRAY" and len(parts) == 1:
        return pa.list_(type_of(parts[0]))
    if kind == "MAP" and len(parts) == 2:
        return pa.map_(type_of(parts[0]), type_of(parts[1]))
    if kind == "STRUCT" and parts and all(isinstance(part, exp.ColumnDef) for part in parts):
        return pa.struct([(part.name, type_of(part.args["kind"])) for part in parts])
    if kind == "DECIMAL" and len(parts) <= 2 and all(re.fullmatch(r"\d\d?", p.name) for p in parts):
        precision, scale = [*([int(part.name) for part in parts] or [10]), 0][:2]
        if max(scale, 1) <= precision <= types.DIGITS_MAX:
            return types.decimal(precision, scale)
    found = types.named(_TYPE_NAMES.get(kind, kind.lower()))
    if found is not None:
        return found
    raise Refusal(f"the type {node.sql(dialect='spark')} is not supported", UnsupportedError)
