"""Functions that read and write JSON."""

import json
import re

import pyarrow as pa

from parka._errors import Error, UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import (
    EXACT_DOUBLE_DIGITS,
    cast,
    entries_of,
    field_of,
    make_struct,
    transformed,
    try_cast,
)
from parka.sql._cursor import Cursor
from parka.sql._statement import Refusal, split
from parka.sql._types import INT, STRING
from parka.sql._values import NULL, Value, failure, literal, quote
from parka.sql.functions._registry import Call, apply, define, function

_BLANKS = r"^\s*"
_SINGLE_QUOTE = r"[{[,:]\s*'"
_JSON_TIMES = {
    types.DATE: "yyyy-MM-dd",
    types.TIMESTAMP: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    types.TIMESTAMP_NTZ: "yyyy-MM-dd'T'HH:mm:ss.SSS",
}

define(
    "json_array_length",
    [STRING],
    INT,
    "CASE WHEN TRY(json_type({0})) = 'ARRAY' THEN json_array_length({0}) END",
)


def json_path(key: str) -> str:
    """To one member of an object, as SQL."""
    if key in ("", "*"):
        raise Refusal(f"the key '{key}' is not supported in JSON", UnsupportedError)
    return quote('$."' + re.sub(r'["\\]', r"\\\g<0>", key) + '"')


@function("get_json_object", 2)
def _get_json_object(call: Call) -> Value:
    path = call.constant(1, str)
    step = r"""\.([^.\[\]*"\\]+)|\['([^'?*"\\]+)'\]|(\[\d+\])"""
    if not re.fullmatch(rf"\$(?:{step})*", path):
        raise Refusal("only paths such as $.a['b'][0] are supported", UnsupportedError)
    path = re.sub(step, lambda part: part[3] or f'."{part[1] or part[2]}"', path)
    return Value(
        f"spark_json_text(TRY(json_extract({call.sql(0, STRING)}, {quote(path)})))", STRING
    )


@function("to_json", 1)
def _to_json(call: Call) -> Value:
    return _json(call.of_kind(0, pa.types.is_nested))


def _json(value: Value) -> Value:
    """Null for null, which a struct leaves out."""

    def or_null(part: Value) -> Value:
        return Value(f"coalesce({_json(part).sql}, 'null')", STRING)

    def member(entry: Value) -> Value:
        key = _json(cast(field_of(entry, 0), STRING))
        return Value(f"{key.sql} || ':' || {or_null(field_of(entry, 1)).sql}", STRING)

    type = value.type
    if types.is_array(type):
        sql = f"'[' || spark_join({transformed(value, or_null).sql}, ',') || ']'"
    elif types.is_map(type) and (type.key_type == STRING or types.is_integer(type.key_type)):
        sql = f"'{{' || spark_join({transformed(entries_of(value), member).sql}, ',') || '}}'"
    elif types.is_struct(type):
        names = (quote(json.dumps(field.name, ensure_ascii=False) + ":") for field in type)
        members = (f"{name} || {_json(field_of(value, i)).sql}" for i, name in enumerate(names))
        text = f"'{{' || concat_ws(',', {', '.join(members)}) || '}}'"
        sql = f"CASE WHEN {value.sql} IS NOT NULL THEN {text} END"
    elif type == STRING:
        sql = f"spark_json_string({value.sql})"
    elif type == types.BINARY:
        sql = f"""'"' || base64({value.sql}) || '"'"""
    elif type in _JSON_TIMES:
        sql = f"""'"' || {apply("date_format", value, literal(_JSON_TIMES[type])).sql} || '"'"""
    elif types.is_floating(type):
        sql = rf"""regexp_replace({cast(value, STRING).sql}, '^(NaN|-?Infinity)$', '"\1"')"""
    elif types.is_number(type) or type in (types.BOOLEAN, types.NULL):
        sql = cast(value, STRING).sql
    else:
        raise Refusal(f"to_json does not support {types.spark_name(type)}", UnsupportedError)
    return Value(f"({sql})", STRING)


@function("from_json", 2)
def _from_json(call: Call) -> Value:
    """A value of another type is an error: how much of its row Spark drops varies."""
    type, text = _schema(call.constant(1, str)), call.sql(0, STRING)
    broken = cast(NULL, type)
    if types.is_struct(type):
        broken = make_struct([(field.name, cast(NULL, field.type)) for field in type])
    quotes = failure("JSON with single quotes is not supported: ", "document")
    body = (
        "CASE WHEN TRY(json_type(document)) IN ('OBJECT', 'ARRAY') "
        f"THEN {_read('document', type).sql} "
        f"WHEN regexp_matches(document, {quote(_SINGLE_QUOTE)}) THEN {quotes} "
        f"WHEN spark_strip(document) <> '' THEN {broken.sql} END"
    )
    return Value(f"list_transform([{text}], lambda document: {body})[1]", type)


def _schema(text: str) -> pa.DataType:
    """A nested type, or the fields of a struct."""
    is_type = re.match(r"\s*(array|map|struct)\s*<", text, re.IGNORECASE)
    try:
        [statement] = split(text if is_type else f"struct<{text} >")
        cursor = Cursor(statement)
        type = types.read_type(cursor)
    except (Error, ValueError):
        cursor = None
    if cursor is None or not cursor.at_end:
        raise Refusal("from_json needs a schema such as 'a int, b array<string>'")
    return type


def _read(part: str, type: pa.DataType) -> Value:
    """`part` is SQL for a JSON value."""
    name = f"j{len(str(type))}"  # An outer type has a longer name.
    if types.is_decimal(type) and type.precision > EXACT_DOUBLE_DIGITS:  # DuckDB reads a double.
        raise Refusal("from_json reads decimals of at most 15 digits", UnsupportedError)
    if type == STRING:
        return Value(f"spark_json_text({part})", STRING)
    if types.is_struct(type):
        fields = [
            (f.name, _read(f"json_extract({part}, {json_path(f.name)})", f.type)) for f in type
        ]
        start, sql = "[{]", make_struct(fields).sql
    elif types.is_array(type):
        item = _read(name, type.value_type).sql
        start, sql = r"\[", f"list_transform(json_extract({part}, '$[*]'), lambda {name}: {item})"
    elif types.is_map(type) and type.key_type == STRING:
        item = _read(name, type.item_type).sql
        values = f"list_transform(json_extract({part}, '$.*'), lambda {name}: {item})"
        start, sql = "[{]", f"map(json_keys({part}), {values})"
    elif types.is_number(type) or types.is_moment(type) or type == types.BOOLEAN:
        start = (
            r"-?\d" if types.is_number(type) else "[tf]" if type == types.BOOLEAN else r'"\d{4}-'
        )
        sql = try_cast(Value(f"json_extract_string({part}, '$')", STRING), type).sql
    else:
        raise Refusal(f"from_json does not support {types.spark_name(type)}", UnsupportedError)
    found = f"CASE WHEN regexp_matches({part}, {quote(_BLANKS + start)}) THEN {sql} END"
    problem = failure(f"in JSON, this is no {types.spark_name(type)}: ", part)
    return Value(
        f"CASE WHEN json_type({part}) <> 'NULL' THEN coalesce({found}, {problem}) END", type
    )
