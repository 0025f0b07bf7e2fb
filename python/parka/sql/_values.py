"""Expressions as DuckDB's SQL with Spark's type, and constants as such expressions."""

import datetime
import decimal
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from parka.sql import _types as types
from parka.sql._statement import Refusal


@dataclass(frozen=True)
class Value:
    sql: str
    """Can be an operand as it is. In DuckDB, a decimal may have fewer digits than `type`."""
    type: pa.DataType
    constant: Any = None
    """Of a literal that is not null. Of any other interval, one of its kind, if that is known."""


@dataclass(frozen=True)
class Interval:
    months: int = 0
    days: int = 0
    microseconds: int = 0
    has_time: bool = False
    """Whether it was given in hours or less, which makes a timestamp of a date."""


NULL = Value("NULL", types.NULL)
DAYS = Interval()  # the kind of a difference of dates


def typed(sql: str, type: pa.DataType, constant: Any = None) -> Value:
    """With DuckDB's own cast, for where that agrees with Spark's."""
    return Value(f"CAST({sql} AS {types.duck_name(type)})", type, constant)


def quote(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Refusal("the text is not valid Unicode") from None
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def failure(message: str, detail: str = "''") -> str:
    """SQL that ends the statement, with `detail`, which is SQL too, after the message."""
    return f"error(concat({quote(message)}, {detail}))"


def literal(value: Any) -> Value:
    """Of anything but a list or a dict. A time without a zone is in the session's."""
    if value is None:
        return NULL
    if isinstance(value, bool) or type(value).__name__ == "bool":  # NumPy has its own
        return typed("TRUE" if value else "FALSE", types.BOOLEAN, bool(value))
    if isinstance(value, str):
        return typed(quote(value), types.STRING, value)
    if isinstance(value, numbers.Integral):
        for integer in (types.INT, types.BIGINT):
            if -(1 << integer.bit_width - 1) <= int(value) < 1 << integer.bit_width - 1:
                return typed(str(int(value)), integer, int(value))
        return _decimal(decimal.Decimal(int(value)))
    if isinstance(value, decimal.Decimal):
        return _decimal(value)
    if isinstance(value, numbers.Real):
        return typed(f"'{float(value)!r}'", types.DOUBLE, float(value))
    if isinstance(value, bytes | bytearray | memoryview):
        return Value(f"unhex('{bytes(value).hex()}')", types.BINARY, bytes(value))
    if isinstance(value, datetime.datetime):
        if value.utcoffset() is not None:
            return typed(quote(value.isoformat()), types.TIMESTAMP, value)
        return Value(f"spark_instant(TIMESTAMP {quote(value.isoformat())})", types.TIMESTAMP, value)
    if isinstance(value, datetime.date):
        return typed(quote(value.isoformat()), types.DATE, value)
    if isinstance(value, datetime.timedelta):
        rest = value.seconds * 10**6 + value.microseconds
        value = Interval(days=value.days, microseconds=rest, has_time=True)
    if isinstance(value, Interval):
        text = f"{value.months} months {value.days} days {value.microseconds} microseconds"
        return typed(quote(text), types.INTERVAL, value)
    raise Refusal(f"a {type(value).__name__} cannot be a value in SQL")


def _decimal(number: decimal.Decimal) -> Value:
    _, digits, exponent = number.as_tuple()
    if (
        isinstance(exponent, str)
        or max(len(digits) + max(exponent, 0), -exponent) > types.DIGITS_MAX
    ):
        raise Refusal(f"a decimal has at most {types.DIGITS_MAX} digits; write it as a double")
    type = types.decimal(len(digits) + max(exponent, 0), max(-exponent, 0))
    return typed(f"'{number:f}'", type, number)


Parameters = Sequence[Any] | Mapping[str, Any]
