"""Functions of numbers, and those that choose among values."""

import pyarrow as pa

from parka.sql import _types as types
from parka.sql._casts import cast, unified
from parka.sql._operators import arithmetic, as_number, compare, condition
from parka.sql._types import BIGINT, BOOLEAN, DOUBLE, INT, STRING
from parka.sql._values import Value, failure, literal, typed
from parka.sql.functions._registry import MANY, Call, define, function

define(
    "acos asin atan cbrt cos cosh degrees exp radians sin sinh sqrt tan tanh",
    [DOUBLE],
    DOUBLE,
    "{name}({0})",
)
define("ln log10 log2", [DOUBLE], DOUBLE, "CASE WHEN {0} > 0 THEN {name}({0}) END")
define("log1p", [DOUBLE], DOUBLE, "CASE WHEN {0} > -1 THEN ln(1 + {0}) END")
define("atan2", [DOUBLE, DOUBLE], DOUBLE, "atan2({0}, {1})")
define("pow power", [DOUBLE, DOUBLE], DOUBLE, "pow({0}, {1})")
define("sign signum", [DOUBLE], DOUBLE, "CASE WHEN isnan({0}) THEN {0} ELSE sign({0}) END")
define("pi", [], DOUBLE, "pi()")
define("e", [], DOUBLE, "exp(1)")
define("rand random", [], DOUBLE, "random()")
define("uuid", [], STRING, "uuid()")
define("isnan", [DOUBLE], BOOLEAN, "coalesce(isnan({0}), FALSE)")
define("nanvl", [DOUBLE, DOUBLE], DOUBLE, "CASE WHEN isnan({0}) THEN {1} ELSE {0} END")
define("factorial", [INT], BIGINT, "CASE WHEN {0} BETWEEN 0 AND 20 THEN factorial({0}) END")


def _converter(name: str, type: pa.DataType) -> None:
    function(name, 1)(lambda call: cast(call[0], type))


for _type in [
    *(BOOLEAN, types.TINYINT, types.SMALLINT, INT, BIGINT, types.FLOAT, DOUBLE),
    *(STRING, types.BINARY, types.DATE, types.TIMESTAMP),
]:
    _converter(types.spark_name(_type), _type)
_converter("decimal", types.decimal(10, 0))


@function("log", 1, 2)
def _log(call: Call) -> Value:
    logs = [
        f"CASE WHEN {call.sql(i, DOUBLE)} > 0 THEN ln({call.sql(i, DOUBLE)}) END"
        for i in range(len(call))
    ]
    return Value(f"({' / '.join(reversed(logs))})", DOUBLE)


@function("abs negative positive", 1)
def _signed(call: Call) -> Value:
    number = as_number(call[0])
    return Value(
        {"abs": "abs({})", "negative": "(-{})", "positive": "{}"}[call.name].format(number.sql),
        number.type,
    )


@function("mod try_divide", 2)
def _divided(call: Call) -> Value:
    return arithmetic("%" if call.name == "mod" else "/", call[0], call[1])


@function("pmod", 2)
def _pmod(call: Call) -> Value:
    rest = arithmetic("%", call[0], call[1])
    positive = cast(arithmetic("%", arithmetic("+", rest, call[1]), call[1]), rest.type)
    return Value(f"CASE WHEN {rest.sql} < 0 THEN {positive.sql} ELSE {rest.sql} END", rest.type)


@function("ceil ceiling floor", 1)
def _whole(call: Call) -> Value:
    number = as_number(call[0])
    if types.is_integer(number.type):
        return cast(number, BIGINT)
    type = number.type
    if types.is_decimal(type):
        type = types.decimal(type.precision - type.scale + (type.scale > 0), 0)
    return typed(f"{call.name}({number.sql})", type if types.is_decimal(type) else BIGINT)


@function("round", 1, 2)
def _round(call: Call) -> Value:
    number, places = as_number(call[0]), max(call.constant(1, int, 0), -types.DIGITS_MAX)
    type = number.type
    if types.is_floating(type):
        # Spark rounds the shortest digits, so that 1.005 gives 1.01.
        digits = number if places >= 0 else Value(f"trunc({number.sql})", type)
        exact = cast(digits, types.decimal(types.DIGITS_MAX, max(places, 0)))
        rounded = (
            Value(f"round({exact.sql}, {min(places, 0)})", exact.type) if places < 0 else exact
        )
        return Value(f"coalesce({cast(rounded, type).sql}, {number.sql})", type)
    if types.is_decimal(type):
        scale = min(max(places, 0), type.scale)
        type = types.decimal(max(type.precision - type.scale + 1, 1 - places) + scale, scale)
    wide = types.decimal(types.DIGITS_MAX, types.as_decimal(number.type).scale)
    return typed(f"round({typed(number.sql, wide).sql}, {min(places, wide.scale)})", type)


@function("coalesce nvl ifnull greatest least", 1, MANY)
def _choice(call: Call) -> Value:
    values = unified(call.arguments)
    name = call.name if call.name in ("greatest", "least") else "coalesce"
    return Value(f"{name}({', '.join(value.sql for value in values)})", values[0].type)


@function("if nvl2", 3)
def _if(call: Call) -> Value:
    test = condition(call[0]) if call.name == "if" else f"{call[0].sql} IS NOT NULL"
    yes, no = unified(call.arguments[1:])
    return Value(f"CASE WHEN {test} THEN {yes.sql} ELSE {no.sql} END", yes.type)


@function("nullif", 2)
def _nullif(call: Call) -> Value:
    equal = compare("=", call[0], call[1]).sql
    return Value(f"CASE WHEN {equal} THEN NULL ELSE {call[0].sql} END", call[0].type)


@function("isnull isnotnull", 1)
def _isnull(call: Call) -> Value:
    return Value(f"({call[0].sql} IS {'NULL' if call.name == 'isnull' else 'NOT NULL'})", BOOLEAN)


@function("typeof", 1)
def _typeof(call: Call) -> Value:
    return literal(types.spark_name(call[0].type))


@function("raise_error", 1)
def _raise_error(call: Call) -> Value:
    return Value(failure("", call.sql(0, STRING)), types.NULL)
