"""Functions of numbers, and those that choose among values."""

from decimal import Decimal

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, unified
from parka.sql._operators import arithmetic, as_number, compare, condition
from parka.sql._statement import Refusal
from parka.sql._types import BIGINT, BOOLEAN, DOUBLE, INT, STRING
from parka.sql._values import Value, failure, literal, typed
from parka.sql.functions._registry import MANY, Call, apply, define, function

define(
    "acos asin atan cbrt cos cosh degrees exp radians sin sinh sqrt tan tanh",
    [DOUBLE],
    DOUBLE,
    "{name}({0})",
)
define("ln log10 log2", [DOUBLE], DOUBLE, "CASE WHEN {0} > 0 THEN {name}({0}) END")
define(
    "log1p",
    [DOUBLE],
    DOUBLE,
    "CASE WHEN 1 + {0} = 1 OR {0} = 'inf' THEN {0} "
    "WHEN {0} > -1 THEN ln(1 + {0}) * ({0} / (1 + {0} - 1)) END",
)
define("cot", [DOUBLE], DOUBLE, "1 / tan({0})")
define(
    "rint",
    [DOUBLE],
    DOUBLE,
    "CASE WHEN abs({0} % 1) = 0.5 THEN 2 * round({0} / 2) ELSE round({0}) END",
)
define("bin", [BIGINT], STRING, "bin({0})")
define("bit_count", [BIGINT], INT, "bit_count({0})")
define("atan2", [DOUBLE, DOUBLE], DOUBLE, "atan2({0}, {1})")
define(
    "pow power",
    [DOUBLE, DOUBLE],
    DOUBLE,
    "CASE WHEN abs({0}) = 1 AND NOT isfinite({1}) THEN 'nan' ELSE pow({0}, {1}) END",
)
define("sign signum", [DOUBLE], DOUBLE, "CASE WHEN isnan({0}) THEN {0} ELSE sign({0}) END")
define("pi", [], DOUBLE, "pi()")
define("e", [], DOUBLE, "exp(1)")
define("uuid", [], STRING, "uuid()")
define("isnan", [DOUBLE], BOOLEAN, "coalesce(isnan({0}), FALSE)")
define("factorial", [INT], BIGINT, "CASE WHEN {0} BETWEEN 0 AND 20 THEN factorial({0}) END")


def _converter(name: str, type: pa.DataType) -> None:
    function(name, 1)(lambda call: cast(call[0], type))


for _type in [
    *(BOOLEAN, types.TINYINT, types.SMALLINT, INT, BIGINT, types.FLOAT, DOUBLE),
    *(STRING, types.BINARY, types.DATE, types.TIMESTAMP),
]:
    _converter(types.spark_name(_type), _type)
_converter("decimal", types.decimal(10, 0))


@function("rand random", 0, 1)
def _rand(call: Call) -> Value:
    if len(call):
        raise Refusal("a seed would give other numbers than in Spark", UnsupportedError)
    return Value("random()", DOUBLE)


@function("nanvl", 2)
def _nanvl(call: Call) -> Value:
    type = types.FLOAT if call[0].type == types.FLOAT == call[1].type else DOUBLE
    a, b = call.sql(0, type), call.sql(1, type)
    return Value(f"CASE WHEN isnan({a}) THEN {b} ELSE {a} END", type)


@function("shiftleft shiftright shiftrightunsigned", 2)
def _shift(call: Call) -> Value:
    type = BIGINT if call[0].type == BIGINT else INT
    width = type.bit_width
    number = f"CAST({call.sql(0, type)} AS HUGEINT)"
    places = f"({call.sql(1, INT)} & {width - 1})"
    if call.name == "shiftright":
        return typed(f"{call.sql(0, type)} >> {places}", type)
    # Bits that leave are dropped, and the highest is the sign.
    mask, sign = 2**width - 1, 2 ** (width - 1)
    power = f"(CAST(1 AS HUGEINT) << {places})"
    bits = (
        f"({number} * {power})" if call.name == "shiftleft" else f"(({number} & {mask}) // {power})"
    )
    return typed(f"(({bits} + {sign}) & {mask}) - {sign}", type)


@function("try_add try_subtract try_multiply", 2)
def _tried(call: Call) -> Value:
    operator = {"try_add": "+", "try_subtract": "-", "try_multiply": "*"}[call.name]
    a, b = (as_number(value) for value in call.arguments)
    result = arithmetic(operator, a, b)
    if not types.is_integer(result.type):
        return result
    exact = f"CAST({a.sql} AS HUGEINT) {operator} {b.sql}"
    return Value(f"TRY_CAST({exact} AS {types.duck_name(result.type)})", result.type)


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


@function("ceil ceiling floor", 1, 2)
def _whole(call: Call) -> Value:
    number = as_number(call[0])
    if len(call) == 2:
        return _to_places(call, number)
    if types.is_integer(number.type):
        return cast(number, BIGINT)
    type = number.type
    if types.is_decimal(type):
        type = types.decimal(type.precision - type.scale + (type.scale > 0), 0)
    return typed(f"{call.name}({number.sql})", type if types.is_decimal(type) else BIGINT)


def _to_places(call: Call, number: Value) -> Value:
    """ceil or floor with a scale."""
    inexact = {types.FLOAT: types.decimal(14, 7), DOUBLE: types.decimal(30, 15)}
    number = cast(number, inexact.get(number.type) or types.as_decimal(number.type))
    nearest = _round(Call("round", [number, call[1]]))
    places = min(max(call.constant(1, int), 1 - types.DIGITS_MAX), number.type.scale)
    unit = literal(Decimal(1).scaleb(-places)).sql
    beyond, back = (">", "-") if call.name == "floor" else ("<", "+")
    step = f"CASE WHEN {nearest.sql} {beyond} {number.sql} THEN {unit} ELSE 0 END"
    return typed(f"{nearest.sql} {back} {step}", nearest.type)


@function("bround", 1, 2)
def _bround(call: Call) -> Value:
    """Differs from round only at a half whose nearest neighbour away from zero is odd."""
    number, places = as_number(call[0]), call.constant(1, int, 0)
    away = _round(call)
    if not -18 <= places <= 18:
        raise Refusal("bround takes a scale from -18 to 18", UnsupportedError)
    if types.is_floating(number.type):
        exact = cast(number, types.decimal(types.DIGITS_MAX, max(places, 0) + 17))
    else:
        exact = cast(number, types.as_decimal(number.type))
    if places >= exact.type.scale:
        return away
    half = Decimal(5).scaleb(-places - 1)
    rest = arithmetic("%", apply("abs", exact), literal(4 * half))
    toward = cast(Value(f"trunc({exact.sql}, {places})", exact.type), away.type)
    is_half = compare("=", rest, literal(half)).sql
    return Value(f"CASE WHEN {is_half} THEN {toward.sql} ELSE {away.sql} END", away.type)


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
    if name != "coalesce" and pa.types.is_nested(values[0].type):
        return apply("array_max" if name == "greatest" else "array_min", apply("array", *values))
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


@function("equal_null", 2)
def _equal_null(call: Call) -> Value:
    return compare("IS NOT DISTINCT FROM", call[0], call[1])


@function("isnull isnotnull", 1)
def _isnull(call: Call) -> Value:
    return Value(f"({call[0].sql} IS {'NULL' if call.name == 'isnull' else 'NOT NULL'})", BOOLEAN)


@function("typeof", 1)
def _typeof(call: Call) -> Value:
    return literal(types.spark_name(call[0].type))


@function("raise_error", 1)
def _raise_error(call: Call) -> Value:
    return Value(failure("", call.sql(0, STRING)), types.NULL)


@function("assert_true", 1, 2)
def _assert_true(call: Call) -> Value:
    problem = failure("", call.sql(1, STRING, "the assertion is not true"))
    return Value(f"CASE WHEN {condition(call[0])} THEN NULL ELSE {problem} END", types.NULL)
