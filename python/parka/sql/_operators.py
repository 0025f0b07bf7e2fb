"""Arithmetic and comparison by Spark's rules."""

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, unified
from parka.sql._statement import Refusal
from parka.sql._values import Interval, Value, typed

# In SQL for DuckDB, a precision between two of these stands for itself at first, and for 38 if the
# query overflows: up to 18 digits DuckDB uses 64 bits, which is several times faster.
NARROW_MARK = "\0"
_LEAST_ADJUSTED_SCALE = 6


def arithmetic(operator: str, left: Value, right: Value, *, narrow: bool = False) -> Value:
    """One of + - * / % div. With `narrow`, an overflow is sure to come before any output."""
    if any(types.is_moment(v.type) or v.type == types.INTERVAL for v in (left, right)):
        return _of_times(operator, left, right)
    left, right = as_number(left, right), as_number(right, left)
    kinds = [left.type, right.type]
    if any(map(types.is_decimal, kinds)) and not any(map(types.is_floating, kinds)):
        return _of_decimals(operator, _as_decimal(left), _as_decimal(right), narrow)
    if operator == "div" and not all(map(types.is_integer, kinds)):
        raise Refusal("div needs whole numbers or decimals")
    type = {"/": types.DOUBLE, "div": types.BIGINT}.get(operator) or types.common(kinds)
    a, b = cast(left, type).sql, cast(right, type).sql
    if operator in "+-*":
        return Value(f"({a} {operator} {b})", type)
    return Value(f"({a} {'//' if operator == 'div' else operator} nullif({b}, 0))", type)


def as_number(value: Value, other: Value | None = None) -> Value:
    if value.type == types.NULL and other and types.is_number(other.type):
        return cast(value, other.type)
    if value.type in (types.STRING, types.NULL):
        return cast(value, types.DOUBLE)
    if not types.is_number(value.type):
        raise Refusal(f"expected a number, not {types.spark_name(value.type)}")
    return value


def quotient(dividend: Value, divisor: Value, type: pa.DataType) -> Value:
    """Of two decimals, rounded to `type`. DuckDB's own division gives a double."""
    shift = type.scale - dividend.type.scale + divisor.type.scale
    n, d = _unscaled(dividend, max(shift, 0)), _unscaled(divisor, max(-shift, 0))
    unit = f"CAST('1e-{type.scale}' AS DECIMAL(38,{type.scale}))"
    digits = f"CAST(spark_quotient({n}, {d}) AS DECIMAL(38,0))"
    return Value(f"TRY_CAST({digits} * {unit} AS {types.duck_name(type)})", type)


def comparable(left: Value, right: Value) -> tuple[Value, Value]:
    for text, other in [(left, right), (right, left)]:
        if text.type == types.STRING and other.type not in (types.STRING, types.NULL):
            type = types.DOUBLE if types.is_decimal(other.type) else other.type
            return cast(left, type), cast(right, type)
    # DuckDB compares these exactly as they are, and pushes a bare column's filter down.
    if all(types.is_integer(v.type) or types.is_decimal(v.type) for v in (left, right)):
        return left, right
    if types.is_map(left.type) or types.is_map(right.type):
        raise Refusal("maps cannot be compared")
    if (
        types.is_struct(left.type)
        and types.is_struct(right.type)
        and len(left.type) == len(right.type)
    ):
        pairs = zip(left.type, right.type, strict=True)
        type = pa.struct([(a.name, types.common([a.type, b.type])) for a, b in pairs])
        return cast(left, type), cast(right, type)
    a, b = unified([left, right])
    return a, b


def compare(operator: str, left: Value, right: Value) -> Value:
    a, b = comparable(left, right)
    return Value(f"({a.sql} {operator} {b.sql})", types.BOOLEAN)


def condition(value: Value) -> str:
    if value.type not in (types.BOOLEAN, types.NULL):
        raise Refusal(f"expected true or false, not {types.spark_name(value.type)}")
    return cast(value, types.BOOLEAN).sql


def _as_decimal(value: Value) -> Value:
    if types.is_integer(value.type) and value.constant is not None:
        return typed(value.sql, types.decimal(len(str(abs(value.constant))), 0))
    return cast(value, types.as_decimal(value.type))


def _unscaled(value: Value, more_digits: int) -> str:
    scale = value.type.scale
    # Apart, so that the product stays within 38 digits.
    whole = f"CAST(trunc({value.sql}) AS HUGEINT) * {10**scale}"
    fraction = f"CAST(CAST({value.sql} % 1 AS DECIMAL(38,{scale})) * {10**scale} AS HUGEINT)"
    digits = f"({whole} + {fraction})" if scale else f"CAST({value.sql} AS HUGEINT)"
    return f"({digits} * CAST('1{'0' * more_digits}' AS HUGEINT))"


def _of_decimals(operator: str, left: Value, right: Value, narrow: bool) -> Value:
    (p1, s1), (p2, s2) = ((value.type.precision, value.type.scale) for value in (left, right))
    if operator == "div":
        n, d = _unscaled(left, max(s2 - s1, 0)), _unscaled(right, max(s1 - s2, 0))
        return typed(f"{n} // nullif({d}, 0)", types.BIGINT)
    whole, scale = {
        "*": (p1 - s1 + p2 - s2 + 1, s1 + s2),
        "/": (p1 - s1 + s2, max(_LEAST_ADJUSTED_SCALE, s1 + p2 + 1)),
        "%": (min(p1 - s1, p2 - s2), max(s1, s2)),
    }.get(operator, (max(p1 - s1, p2 - s2) + 1, max(s1, s2)))
    exact_scale = scale
    if whole + scale > types.DIGITS_MAX:
        scale = max(types.DIGITS_MAX - whole, min(scale, _LEAST_ADJUSTED_SCALE))
    type = types.decimal(whole + scale, scale)
    if operator == "/":
        return quotient(left, right, type)
    a = left.sql
    if whole + exact_scale > 18:
        precision = f"{NARROW_MARK}18{NARROW_MARK}" if narrow and s1 < 18 else 38
        a = f"CAST({a} AS DECIMAL({precision},{s1}))"
    sql = f"({a} {operator} {f'nullif({right.sql}, 0)' if operator == '%' else right.sql})"
    return Value(
        sql if scale == exact_scale else f"TRY_CAST({sql} AS {types.duck_name(type)})", type
    )


def _of_times(operator: str, left: Value, right: Value) -> Value:
    if operator in "+*" and (types.is_moment(right.type) or types.is_number(left.type)):
        left, right = right, left
    kinds = (left.type, right.type)
    if types.NULL in kinds and operator in "+-":
        return typed("NULL", types.common(kinds))
    if kinds == (types.INTERVAL, types.INTERVAL) and operator in "+-":
        return Value(f"({left.sql} {operator} {right.sql})", types.INTERVAL, _sum(left, right))
    if left.type == types.INTERVAL and types.is_integer(right.type) and operator == "*":
        return Value(f"({left.sql} * {right.sql})", types.INTERVAL, left.constant)
    if (
        left.type == types.DATE
        and right.type in (types.INT, types.SMALLINT, types.TINYINT)
        and operator in "+-"
    ):
        return Value(f"({left.sql} {operator} {right.sql})", types.DATE)
    if types.is_moment(left.type) and right.type == types.INTERVAL and operator in "+-":
        if left.type != types.DATE or isinstance(right.constant, Interval):
            type = (
                types.TIMESTAMP
                if left.type == types.DATE and right.constant.has_time
                else left.type
            )
            span = f"spark_in_days({right.sql})" if type == types.TIMESTAMP else right.sql
            return typed(f"{cast(left, type).sql} {operator} {span}", type)
    elif all(map(types.is_moment, kinds)) and operator == "-":
        a, b = (cast(value, types.TIMESTAMP_NTZ).sql for value in (left, right))
        return Value(f"({a} - {b})", types.INTERVAL)
    names = f" {operator} ".join(map(types.spark_name, kinds))
    raise Refusal(f"{names} is not supported; cast one side", UnsupportedError)


def _sum(left: Value, right: Value) -> Interval | None:
    """Only its kind is of use."""
    if left.constant is None or right.constant is None:
        return None
    return Interval(has_time=left.constant.has_time or right.constant.has_time)
