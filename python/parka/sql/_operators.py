"""Arithmetic and comparison by Spark's rules."""

from dataclasses import replace

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, field_of, transformed, unified
from parka.sql._statement import Refusal
from parka.sql._values import DAYS, Interval, Value, typed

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
    unit = f"CAST('{10.0**-type.scale:.{type.scale}f}' AS DECIMAL(38,{type.scale}))"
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
    is_ordering = operator in ("<", "<=", ">", ">=")
    if not is_ordering and left.type == types.BOOLEAN and types.is_number(right.type):
        left = cast(left, types.TINYINT)
    if not is_ordering and right.type == types.BOOLEAN and types.is_number(left.type):
        right = cast(right, types.TINYINT)
    a, b = (sort_key(side) if is_ordering else side.sql for side in comparable(left, right))
    return Value(f"({a} {operator} {b})", types.BOOLEAN)


def sort_key(value: Value) -> str:
    """Inside an array or a struct, Spark puts null first and DuckDB last."""

    def flagged(part: Value) -> Value:
        return Value(f"{{'present': {part.sql} IS NOT NULL, 'key': {sort_key(part)}}}", part.type)

    if types.is_map(value.type):
        raise Refusal("maps have no order")
    if types.is_array(value.type):
        return transformed(value, flagged).sql
    if types.is_struct(value.type):
        parts = (f"'f{i}': {flagged(field_of(value, i)).sql}" for i in range(len(value.type)))
        return f"CASE WHEN {value.sql} IS NOT NULL THEN {{{', '.join(parts)}}} END"
    return value.sql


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
    wide = f"CAST({value.sql} AS DECIMAL(38,{scale}))"
    if value.type.precision + scale <= types.DIGITS_MAX:
        digits = f"CAST({wide} * {10**scale} AS HUGEINT)"
    else:
        digits = f"CAST(replace(CAST({wide} AS VARCHAR), '.', '') AS HUGEINT)"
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
    if operator == "%":  # Where no decimal holds both, DuckDB would take doubles.
        both = types.common([left.type, right.type])
        return typed(f"{typed(left.sql, both).sql} % nullif({typed(right.sql, both).sql}, 0)", type)
    if operator == "*" and scale < max(s1, s2) and exact_scale <= types.DIGITS_MAX:
        return Value(f"TRY_CAST({_long_product(left, right)} AS {types.duck_name(type)})", type)
    a = left.sql
    if whole + exact_scale > 18:
        precision = f"{NARROW_MARK}18{NARROW_MARK}" if narrow and s1 < 18 else 38
        a = f"CAST({a} AS DECIMAL({precision},{s1}))"
    sql = f"({a} {operator} {right.sql})"
    return Value(
        sql if scale == exact_scale else f"TRY_CAST({sql} AS {types.duck_name(type)})", type
    )


def _long_product(left: Value, right: Value) -> str:
    """Cut off at the larger scale: all digits of two decimal(38,18) would overflow from 100 up."""
    scale = max(left.type.scale, right.type.scale)
    a, b = (typed(v.sql, types.decimal(types.DIGITS_MAX, v.type.scale)).sql for v in (left, right))
    whole_a, whole_b = f"trunc({a})", f"trunc({b})"
    fractions = f"trunc(({a} - {whole_a}) * ({b} - {whole_b}), {scale})"
    cut = typed(fractions, types.decimal(types.DIGITS_MAX, scale)).sql
    return f"({whole_a} * {b} + ({a} - {whole_a}) * {whole_b} + {cut})"


def _of_times(operator: str, left: Value, right: Value) -> Value:
    if operator in "+*" and (types.is_moment(right.type) or types.is_number(left.type)):
        left, right = right, left
    kinds = (left.type, right.type)
    if types.NULL in kinds and operator in "+-":
        return typed("NULL", types.common(kinds))
    if kinds == (types.INTERVAL, types.INTERVAL) and operator in "+-":
        return Value(f"({left.sql} {operator} {right.sql})", types.INTERVAL, _sum(left, right))
    if left.type == types.INTERVAL and types.is_integer(right.type) and operator == "*":
        # A multiple of days is an interval down to seconds.
        kind = left.constant and replace(left.constant, has_time=not left.constant.months)
        return Value(f"({left.sql} * {right.sql})", types.INTERVAL, kind)
    if operator in "+-":
        if left.type == types.DATE and right.type in (types.INT, types.SMALLINT, types.TINYINT):
            return Value(f"({left.sql} {operator} {right.sql})", types.DATE)
        if right.type == types.INTERVAL and (moved := _moved(left, operator, right)):
            return moved
    if all(map(types.is_moment, kinds)) and operator == "-":
        a, b = (cast(value, types.TIMESTAMP_NTZ).sql for value in (left, right))
        kind = DAYS if kinds == (types.DATE, types.DATE) else Interval(has_time=True)
        return Value(f"({a} - {b})", types.INTERVAL, kind)
    names = f" {operator} ".join(map(types.spark_name, kinds))
    raise Refusal(f"{names} is not supported; cast one side", UnsupportedError)


def _moved(moment: Value, operator: str, span: Value) -> Value | None:
    if moment.type == types.STRING and span.constant and not span.constant.months:
        later = _of_times(operator, cast(moment, types.TIMESTAMP), span)
        return cast(later, types.STRING)
    if not types.is_moment(moment.type) or (moment.type == types.DATE and not span.constant):
        return None
    if moment.type == types.TIMESTAMP or (moment.type == types.DATE and span.constant.has_time):
        signed = span.sql if operator == "+" else f"(-{span.sql})"
        return Value(f"spark_later({cast(moment, types.TIMESTAMP).sql}, {signed})", types.TIMESTAMP)
    return typed(f"{moment.sql} {operator} {span.sql}", moment.type)


def _sum(left: Value, right: Value) -> Interval | None:
    """Only its kind is of use."""
    a, b = left.constant, right.constant
    return a and b and Interval(a.months or b.months, has_time=a.has_time or b.has_time)
