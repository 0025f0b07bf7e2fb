"""Spark's casts with ANSI mode off, in DuckDB's SQL. What Spark would wrap around is an error."""

import contextlib
import datetime
import re
from collections.abc import Callable, Sequence

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._statement import Refusal
from parka.sql._types import duck_name, duck_word, spark_name
from parka.sql._values import DAYS, Value, failure, literal, quote, typed

_SPACE = r"[\x00-\x20]*"
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
EXACT_DOUBLE_DIGITS = 15
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"[ T]\d\d:\d\d:\d\d(\.\d{1,6})?"
_ISO_FORMS = {
    types.DATE: _DAY,
    types.TIMESTAMP_NTZ: f"{_DAY}({_TIME})?",
    types.TIMESTAMP: rf"{_DAY}({_TIME}(Z|[+-]\d\d:\d\d)?)?",
}
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_RELATIVE_MOMENTS = {
    "now": Value("now()", types.TIMESTAMP),
    "today": Value("current_date", types.DATE),
    "tomorrow": Value("(current_date + 1)", types.DATE),
    "yesterday": Value("(current_date - 1)", types.DATE),
}

Convert = Callable[[Value, pa.DataType], Value]


def cast(value: Value, to: pa.DataType) -> Value:
    """Text that spells no such value gives null."""
    return _convert(value, to, cast, trying=False)


def try_cast(value: Value, to: pa.DataType) -> Value:
    return _convert(value, to, try_cast, trying=True)


def store(value: Value, to: pa.DataType, column: str) -> Value:
    """For a table's column: a value that does not fit is an error."""
    kinds = [value.type, to]
    if types.NULL not in kinds and types.STRING not in kinds:
        for same_kind in (types.is_number, types.is_moment):
            if same_kind(value.type) != same_kind(to):
                raise Refusal(
                    f"the column {column} is {spark_name(to)}, and cannot take a "
                    f"{spark_name(value.type)} without a cast"
                )
    result = _convert(value, to, lambda inner, type: store(inner, type, column), trying=True)
    if result.constant is not None or pa.types.is_nested(to) or _always_fits(value.type, to):
        return result
    problem = failure(f"the column {column} is {spark_name(to)}, and cannot hold ", value.sql)
    otherwise = f"CASE WHEN {value.sql} IS NOT NULL THEN {problem} END"
    return Value(f"coalesce({result.sql}, {otherwise})", to)


def implicit(value: Value, to: pa.DataType) -> Value:
    """As Spark converts the argument of a function."""
    source = value.type
    if not (
        source in (to, types.NULL)
        or (to == types.STRING and not pa.types.is_nested(source))
        or (source == types.STRING and to != types.BOOLEAN)
        or any(kind(source) and kind(to) for kind in (types.is_number, types.is_moment))
    ):
        raise Refusal(f"expected {spark_name(to)}, not {spark_name(source)}")
    return cast(value, to)


def unified(values: Sequence[Value]) -> list[Value]:
    type = types.common(value.type for value in values)
    return [cast(value, type) for value in values]


def transformed(array: Value, convert: Callable[[Value], Value]) -> Value:
    # An outer list has a longer type name, so no name hides another.
    name = f"e{len(str(array.type))}"
    element = convert(Value(name, array.type.value_type))
    return Value(
        f"list_transform({array.sql}, lambda {name}: {element.sql})", pa.list_(element.type)
    )


def field_of(struct: Value, index: int) -> Value:
    field = struct.type[index]
    return Value(f"struct_extract({struct.sql}, {quote(field.name)})", field.type)


def make_struct(fields: Sequence[tuple[str, Value]], unless_null: Value | None = None) -> Value:
    if len({name.lower() for name, _ in fields}) != len(fields) or not fields:
        raise Refusal("a struct needs fields, with different names", UnsupportedError)
    sql = f"struct_pack({', '.join(f'{duck_word(name)} := {value.sql}' for name, value in fields)})"
    if unless_null:
        sql = f"CASE WHEN {unless_null.sql} IS NOT NULL THEN {sql} END"
    return Value(sql, pa.struct([(name, value.type) for name, value in fields]))


def keys_of(map: Value) -> Value:
    return Value(f"map_keys({map.sql})", pa.list_(map.type.key_type))


def values_of(map: Value) -> Value:
    return Value(f"map_values({map.sql})", pa.list_(map.type.item_type))


def entries_of(map: Value) -> Value:
    entry = pa.struct([("key", map.type.key_type), ("value", map.type.item_type)])
    return Value(f"map_entries({map.sql})", pa.list_(entry))


def _always_fits(source: pa.DataType, to: pa.DataType) -> bool:
    if source in (to, types.NULL) or to == types.STRING or types.is_moment(source):
        return True
    return types.is_number(source) and types.is_number(to) and types.common([source, to]) == to


def _convert(value: Value, to: pa.DataType, inner: Convert, *, trying: bool) -> Value:
    source, sql = value.type, value.sql
    if source == to:
        return value
    if source == types.NULL:
        return typed(sql, to)
    if types.is_array(source) and types.is_array(to):
        return transformed(value, lambda element: inner(element, to.value_type))
    if types.is_map(source) and types.is_map(to):
        keys = inner(keys_of(value), pa.list_(to.key_type))
        return Value(f"map({keys.sql}, {inner(values_of(value), pa.list_(to.item_type)).sql})", to)
    if types.is_struct(source) and types.is_struct(to) and len(source) == len(to):
        fields = [(f.name, inner(field_of(value, i), f.type)) for i, f in enumerate(to)]
        return make_struct(fields, unless_null=value)
    # As a literal, DuckDB can push it down.
    if (
        to in _ISO_FORMS
        and re.fullmatch(_ISO_FORMS[to], str(value.constant), re.ASCII)
        and source == types.STRING
    ):
        with contextlib.suppress(ValueError):
            moment = datetime.datetime.fromisoformat(value.constant)
            if to == types.TIMESTAMP_NTZ:
                return typed(quote(moment.isoformat()), to, moment)
            return literal(moment.date() if to == types.DATE else moment)
    if types.is_moment(to) and source == types.STRING and value.constant:
        word = value.constant.strip().lower()
        if word == "epoch":
            return literal(_EPOCH) if to == types.TIMESTAMP else typed("'1970-01-01'", to)
        if word in _RELATIVE_MOMENTS:
            return cast(_RELATIVE_MOMENTS[word], to)
    if to == types.STRING:
        result = _to_text(value, trying)
    elif source == types.STRING:
        result = _from_text(sql, to, trying)
    elif source == types.INTERVAL:
        result = _of_days(value, to)
    elif types.is_moment(source) or types.is_moment(to):
        result = _of_moments(value, to)
    else:
        result = _of_numbers(value, to, trying)
    if result is None:
        raise Refusal(f"cannot cast {spark_name(source)} to {spark_name(to)}", UnsupportedError)
    keeps_value = types.is_integer(source) and types.is_integer(to) and _always_fits(source, to)
    return Value(result, to, value.constant if keeps_value else None)


def _to_text(value: Value, trying: bool) -> str | None:
    source, sql = value.type, value.sql

    def shown(part: Value) -> Value:
        text = (try_cast if trying else cast)(part, types.STRING)
        return Value(f"coalesce({text.sql}, 'null')", types.STRING)

    if types.is_array(source):
        return f"('[' || array_to_string({transformed(value, shown).sql}, ', ') || ']')"
    if types.is_map(source):
        entries = transformed(
            entries_of(value),
            lambda e: Value(
                " || ' -> ' || ".join(shown(field_of(e, i)).sql for i in (0, 1)), types.STRING
            ),
        )
        return f"('{{' || array_to_string({entries.sql}, ', ') || '}}')"
    if types.is_struct(source):
        fields = " || ', ' || ".join(shown(field_of(value, i)).sql for i in range(len(source)))
        return f"CASE WHEN {sql} IS NOT NULL THEN '{{' || {fields} || '}}' END"
    if types.is_floating(source):
        return f"spark_float_text({sql}, {24 if source == types.FLOAT else 53})"
    if types.is_decimal(source):
        text = f"CAST(CAST({sql} AS DECIMAL(38,{source.scale})) AS VARCHAR)"
        if source.scale == types.DIGITS_MAX:  # DuckDB leaves out the zero before the point.
            text = rf"regexp_replace({text}, '^(-?)\.', '\10.')"
        # try_cast and writes follow ANSI's rules, which know no exponent.
        is_plain = source.scale <= 6 or trying
        return text if is_plain else f"spark_decimal_text({text}, {source.scale})"
    if source == types.TIMESTAMP:
        return f"CAST(CAST({sql} AS TIMESTAMP) AS VARCHAR)"
    if source == types.BINARY:
        return f"decode({sql})"
    return None if source == types.INTERVAL else f"CAST({sql} AS VARCHAR)"


def _from_text(sql: str, to: pa.DataType, trying: bool) -> str | None:
    def matching(pattern: str) -> str:
        found = f"regexp_extract({sql}, {quote(f'^{_SPACE}{pattern}{_SPACE}$')}, 1)"
        if types.is_decimal(to):  # DuckDB counts the digits before it applies the exponent.
            found = f"TRY_CAST({found} AS DECIMAL(38,{to.scale}))"
        return f"TRY_CAST({found} AS {duck_name(to)})"

    if types.is_integer(to):
        if trying:
            return matching(r"([+-]?\d+)")
        only_fraction = quote(rf"^{_SPACE}[+-]?\.\d*{_SPACE}$")
        whole = matching(r"([+-]?\d+)(?:\.\d*)?")
        return f"CASE WHEN regexp_matches({sql}, {only_fraction}) THEN 0 ELSE {whole} END"
    if types.is_floating(to):
        return (
            f"coalesce({matching(f'({_NUMBER})[dDfF]?')}, "
            f"{matching('((?i:[+-]?inf(?:inity)?|nan))')})"
        )
    if types.is_decimal(to):
        return matching(f"({_NUMBER})")
    if to == types.BOOLEAN:
        return matching("((?i:t|true|y|yes|1|f|false|n|no|0))")
    forms = {
        types.BINARY: "encode({})",
        types.DATE: "spark_date({})",
        types.TIMESTAMP: "spark_timestamp({})",
        types.TIMESTAMP_NTZ: "struct_extract(spark_time_parts({}), 'local')",
    }
    return forms[to].format(sql) if to in forms else None


def _of_days(value: Value, to: pa.DataType) -> str | None:
    """Spark counts an interval in its last unit, which is known only of a difference of dates."""
    if value.constant is not DAYS or not types.is_integer(to):
        return None
    return f"CAST(spark_interval_micros({value.sql}) // 86400000000 AS {duck_name(to)})"


def _of_moments(value: Value, to: pa.DataType) -> str | None:
    source, sql = value.type, value.sql
    if types.is_moment(source) and types.is_moment(to):
        if to == types.TIMESTAMP:
            return f"spark_instant(CAST({sql} AS TIMESTAMP))"
        return f"CAST({sql} AS {duck_name(to)})"
    if source == types.TIMESTAMP and types.is_number(to):
        seconds = Value(
            f"(CAST(epoch_us({sql}) AS DECIMAL(19,0)) * 0.000001)", types.decimal(26, 6)
        )
        if types.is_integer(to):
            return f"TRY_CAST(floor({seconds.sql}) AS {duck_name(to)})"
        return cast(seconds, to).sql
    if types.is_number(source) and to == types.TIMESTAMP:
        if types.is_floating(source):
            micros = f"CASE WHEN isfinite({sql}) THEN trunc(CAST({sql} AS DOUBLE) * 1000000) END"
        else:
            micros = f"trunc(CAST({sql} AS DECIMAL(38,{types.as_decimal(source).scale})) * 1000000)"
        return f"make_timestamptz(CAST({micros} AS BIGINT))"
    return None


def _of_numbers(value: Value, to: pa.DataType, trying: bool) -> str | None:
    source, sql = value.type, value.sql
    if types.is_number(source) and to == types.BOOLEAN:
        return f"({sql} <> 0)"
    if not types.is_number(to) or not (types.is_number(source) or source == types.BOOLEAN):
        return None
    if types.is_integer(to) and (types.is_floating(source) or types.is_decimal(source)):
        sql = f"trunc({sql})"
    elif types.is_floating(source) and types.is_decimal(to):
        sql = f"CAST(CAST({sql} AS DOUBLE) AS VARCHAR)"  # Spark rounds the shortest digits.
        if to.precision == to.scale:  # DuckDB sees a whole digit in 1e-05.
            sql = f"TRY_CAST({sql} AS DECIMAL(38,{to.scale}))"
    elif (types.is_decimal(source) and types.is_floating(to)) and (
        source.precision > EXACT_DOUBLE_DIGITS or to == types.FLOAT
    ):
        sql = f"CAST({sql} AS VARCHAR)"  # DuckDB divides two rounded numbers, and can miss.
    may_fail = (trying or types.is_decimal(to)) and not _always_fits(source, to)
    return f"{'TRY_CAST' if may_fail else 'CAST'}({sql} AS {duck_name(to)})"
