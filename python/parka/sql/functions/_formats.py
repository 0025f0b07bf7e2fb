"""Functions that lay numbers and other values out as text."""

import re

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, try_cast
from parka.sql._statement import Refusal
from parka.sql._types import STRING
from parka.sql._values import Value, failure, quote
from parka.sql.functions._registry import MANY, Call, apply, function

_FIELD = re.compile(r"%(?:(\d{1,3})\$)?([-0,]*)(\d{0,4})(?:\.(\d\d?))?(.?)", re.S)
_PLACES_MAX = 18


@function("format_number", 2)
def _format_number(call: Call) -> Value:
    number, places = call.of_kind(0, types.is_number), _places(call.constant(1, int))
    if types.is_floating(number.type):  # Java rounds the exact binary value here, as C does.
        text = f"printf('%.{places}f', CAST({number.sql} AS DOUBLE))"
        return Value(_grouped(_if_finite(number, text, "∞")), STRING)
    return Value(_grouped(_fixed(number, apply("bround", number, call[1]), places)), STRING)


@function("format_string printf", 1, MANY)
def _format_string(call: Call) -> Value:
    template, pieces, end, taken = call.constant(0, str), [], 0, 0
    for field in _FIELD.finditer(template):
        pieces.append(quote(template[end : field.start()]))
        end = field.end()
        if field[0] in ("%%", "%n"):
            pieces.append(quote("%" if field[0] == "%%" else "\n"))
            continue
        taken += not field[1]
        place = int(field[1] or taken)
        if not 1 <= place < len(call):
            raise Refusal(f"{call.name} has no value for {field[0]}")
        pieces.append(_formatted(call[place], field))
    return Value(f"({' || '.join([*pieces, quote(template[end:])])})", STRING)


def _formatted(value: Value, field: re.Match[str]) -> str:
    _, flags, width, places, letter = field.groups()
    type = value.type
    is_simple = type in (STRING, types.BOOLEAN, types.NULL) or types.is_number(type)
    if not places and (
        (letter == "s" and is_simple and flags in ("", "-"))
        or (letter == "d" and types.is_integer(type))
    ):
        text = cast(value, STRING).sql
    elif letter == "f" and types.is_floating(type):
        count = _places(int(places or 6))
        text = _if_finite(value, _fixed(value, value, count), "Infinity")
    else:
        raise Refusal(f"{field[0]} is not supported for {types.spark_name(type)}", UnsupportedError)
    if "," in flags:
        text = _grouped(text)
    if not width:
        return f"coalesce({text}, {_null(places)})"
    missing = f"{width} - length(f)"
    if "0" in flags:
        zeros = f"regexp_replace(f, '^-?', '\\0' || repeat('0', {missing}))"
        padded = f"if(regexp_matches(f, '\\d'), {zeros}, repeat(' ', {missing}) || f)"
    else:
        padded = f"f || repeat(' ', {missing})" if "-" in flags else f"repeat(' ', {missing}) || f"
    return f"list_transform([coalesce({text}, {_null(places)})], lambda f: {padded})[1]"


def _null(places: str | None) -> str:
    """Java cuts the word to the number of places."""
    return quote("null"[: int(places or 4)])


def _places(count: int) -> int:
    if not 0 <= count <= _PLACES_MAX:
        raise Refusal(f"a number can be written with 0 to {_PLACES_MAX} places", UnsupportedError)
    return count


def _fixed(number: Value, rounded: Value, places: int) -> str:
    """`rounded` with so many places, and the sign of `number` even before a zero."""
    digits = try_cast(cast(apply("abs", rounded), types.decimal(types.DIGITS_MAX, places)), STRING)
    problem = failure("the number has too many digits to be written: ", number.sql)
    sign = f"CASE WHEN {number.sql} < 0 THEN '-' ELSE '' END"
    return (
        f"CASE WHEN {number.sql} IS NOT NULL THEN {sign} || coalesce({digits.sql}, {problem}) END"
    )


def _if_finite(number: Value, text: str, infinity: str) -> str:
    others = f"replace({cast(number, STRING).sql}, 'Infinity', '{infinity}')"
    return f"CASE WHEN isfinite({number.sql}) THEN {text} ELSE {others} END"


def _grouped(text: str) -> str:
    """With commas between thousands."""
    parts = rf"regexp_extract({text}, '^(-?)(\d*)(.*)', ['sign', 'whole', 'rest'])"
    whole = r"reverse(rtrim(regexp_replace(reverse(g['whole']), '...', '\0,', 'g'), ','))"
    return f"list_transform([{parts}], lambda g: g['sign'] || {whole} || g['rest'])[1]"
