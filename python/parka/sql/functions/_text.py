"""Functions of text and bytes."""

import re

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, implicit, unified
from parka.sql._statement import Refusal
from parka.sql._types import BIGINT, BINARY, BOOLEAN, INT, STRING
from parka.sql._values import Value, failure, quote, typed
from parka.sql.functions._registry import MANY, Call, define, function

_ALL = 2**31 - 1
_UPPER = "upper(replace({0}, 'ß', 'SS'))"
_PADDED = "CASE WHEN {2} = '' THEN left({0}, greatest({1}, 0)) ELSE {name}({0}, {1}, {2}) END"

define("upper ucase", [STRING], STRING, _UPPER)
define(
    "lower lcase",
    [STRING],
    STRING,
    r"lower(regexp_replace(replace({0}, 'İ', 'i̇'), '(\pL)Σ(\PL|$)', '\1ς\2', 'g'))",
)
define(
    "initcap",
    [STRING],
    STRING,
    "array_to_string(list_transform(string_split(lower({0}), ' '), "
    "lambda w: upper(left(w, 1)) || substr(w, 2)), ' ')",
)
define("btrim", [STRING, STRING], STRING, "trim({0}, {1})", " ")
define("left right", [STRING, INT], STRING, "{name}({0}, CASE WHEN {1} < 0 THEN 0 ELSE {1} END)")
define("lpad rpad", [STRING, INT, STRING], STRING, _PADDED, " ")
define("repeat", [STRING, INT], STRING, "repeat({0}, {1})")
define("space", [INT], STRING, "repeat(' ', {0})")
define("replace", [STRING, STRING, STRING], STRING, "replace({0}, {1}, {2})", "")
define("translate", [STRING, STRING, STRING], STRING, "translate({0}, {1}, {2})")
define("instr", [STRING, STRING], INT, "instr({0}, {1})")
define("ascii", [STRING], INT, "ascii({0})")
define(
    "chr char",
    [BIGINT],
    STRING,
    "CASE WHEN {0} < 0 THEN '' ELSE chr(CAST({0} % 256 AS INTEGER)) END",
)
define("contains", [STRING, STRING], BOOLEAN, "contains({0}, {1})")
define("startswith", [STRING, STRING], BOOLEAN, "starts_with({0}, {1})")
define("endswith", [STRING, STRING], BOOLEAN, "ends_with({0}, {1})")
define("octet_length", [BINARY], INT, "octet_length({0})")
define("bit_length", [BINARY], INT, "8 * octet_length({0})")
define("md5 sha1", [BINARY], STRING, "{name}({0})")
define("sha", [BINARY], STRING, "sha1({0})")
define("unhex", [STRING], BINARY, "TRY(unhex({0}))")
define("unbase64", [STRING], BINARY, r"from_base64(regexp_replace({0}, '\s', '', 'g'))")
define(
    "base64",
    [BINARY],
    STRING,
    r"rtrim(regexp_replace(base64({0}), '(.{{76}})', '\1' || "
    r"chr(13) || chr(10), 'g'), chr(13) || chr(10))",
)
define(
    "split_part",
    [STRING, STRING, INT],
    STRING,
    f"CASE WHEN {{2}} = 0 THEN {failure('split_part counts from 1')} WHEN {{1}} = '' "
    "THEN split_part({0}, chr(0), {2}) WHEN {0} || {1} || {2} "
    "IS NOT NULL THEN split_part({0}, {1}, {2}) END",
)
define(
    "substring_index",
    [STRING, STRING, INT],
    STRING,
    "CASE WHEN {0} || {1} || {2} IS NULL THEN NULL WHEN {1} = '' OR {2} = 0 THEN '' "
    "WHEN {2} > 0 THEN array_to_string(string_split({0}, {1})[:{2}], {1}) "
    "ELSE array_to_string(string_split({0}, {1})[greatest({2}, "
    "-len(string_split({0}, {1}))):], {1}) END",
)
define(
    "locate position",
    [STRING, STRING, INT],
    INT,
    "CASE WHEN {2} IS NULL OR {2} < 1 THEN 0 WHEN {0} || {1} IS NOT NULL THEN coalesce("
    "nullif(instr(substr({1}, {2}), {0}), 0) + if({0} = '', 0, {2} - 1), 0) END",
    1,
)
define(
    "overlay",
    [STRING, STRING, INT, INT],
    STRING,
    "spark_substring({0}, 1, {2} - 1) || {1} || "
    f"spark_substring({{0}}, {{2}} + if({{3}} < 0, length({{1}}), {{3}}), {_ALL})",
    -1,
)


def _as_text(call: Call) -> str:
    call.of_kind(0, lambda type: type != BINARY)
    return call.sql(0, STRING)


@function("length len char_length character_length", 1)
def _length(call: Call) -> Value:
    is_bytes = call[0].type == BINARY
    return typed(f"octet_length({call[0].sql})" if is_bytes else f"length({_as_text(call)})", INT)


@function("substring substr", 2, 3)
def _substring(call: Call) -> Value:
    text, start, size = _as_text(call), call.sql(1, INT), call.sql(2, INT, _ALL)
    if all(isinstance(value.constant, int) and value.constant > 0 for value in call.arguments[1:]):
        return Value(f"substr({text}, {start}, {size})", STRING)
    return Value(
        f"spark_substring({text}, CAST({start} AS BIGINT), CAST({size} AS BIGINT))", STRING
    )


@function("trim ltrim rtrim", 1, 2)
def _trim(call: Call) -> Value:
    characters = call.sql(0, STRING) if len(call) == 2 else "' '"
    return Value(f"{call.name}({call.sql(len(call) - 1, STRING)}, {characters})", STRING)


@function("concat", 1, MANY)
def _concat(call: Call) -> Value:
    kinds = {value.type for value in call.arguments} - {types.NULL}
    if kinds == {BINARY} or any(map(types.is_array, kinds)):
        parts = unified(call.arguments)
    else:
        parts = [implicit(value, STRING) for value in call.arguments]
    return Value(f"({' || '.join(part.sql for part in parts)})", parts[0].type)


@function("concat_ws", 2, MANY)
def _concat_ws(call: Call) -> Value:
    lists = [
        cast(v, pa.list_(STRING)).sql if types.is_array(v.type) else f"[{implicit(v, STRING).sql}]"
        for v in call.arguments[1:]
    ]
    separator = call.sql(0, STRING)
    texts = f"list_filter(flatten([{', '.join(lists)}]), lambda t: t IS NOT NULL)"
    joined = f"array_to_string(list_transform({texts}, lambda t: {separator} || t), '')"
    return Value(f"substr({joined}, length({separator}) + 1)", STRING)


@function("reverse", 1)
def _reverse(call: Call) -> Value:
    if types.is_array(call[0].type):
        return Value(f"list_reverse({call[0].sql})", call[0].type)
    # DuckDB's own keeps an accent with its letter.
    return Value(
        f"array_to_string(list_reverse(regexp_extract_all({_as_text(call)}, '(?s).')), '')", STRING
    )


@function("hex", 1)
def _hex(call: Call) -> Value:
    return Value(f"hex({call.sql(0, BIGINT if types.is_number(call[0].type) else BINARY)})", STRING)


@function("sha2", 2)
def _sha2(call: Call) -> Value:
    if call.constant(1, int) not in (0, 256):
        raise Refusal("sha2 supports only 256 bits", UnsupportedError)
    return Value(f"sha256({call.sql(0, BINARY)})", STRING)


@function("like ilike", 2, 3)
def _like(call: Call) -> Value:
    escape = call.constant(2, str, "\\")
    is_plain = isinstance(call[1].constant, str) and escape not in call[1].constant
    clause = "" if is_plain else f" ESCAPE {quote(escape)}"
    return Value(
        f"({call.sql(0, STRING)} {call.name.upper()} {call.sql(1, STRING)}{clause})", BOOLEAN
    )


def _pattern(call: Call) -> str:
    """RE2 refuses most of what only Java has, but would read these in another way."""
    if re.search(r"\[[^\]]*(&&|\[)", re.sub(r"\\.", "", call[1].constant or "")):
        raise Refusal("a class inside a class of characters is not supported", UnsupportedError)
    return call.sql(1, STRING)


@function("rlike regexp regexp_like", 2)
def _rlike(call: Call) -> Value:
    return Value(f"regexp_matches({call.sql(0, STRING)}, {_pattern(call)})", BOOLEAN)


@function("regexp_extract regexp_extract_all", 2, 3)
def _regexp_extract(call: Call) -> Value:
    sql = f"{call.name}({call.sql(0, STRING)}, {_pattern(call)}, {call.constant(2, int, 1)})"
    if call.name == "regexp_extract":
        return Value(sql, STRING)
    return Value(f"list_transform({sql}, lambda t: coalesce(t, ''))", pa.list_(STRING))


@function("regexp_replace", 3)
def _regexp_replace(call: Call) -> Value:
    def rewritten(part: re.Match[str]) -> str:
        if part[0] == "$":
            raise Refusal("in a replacement, $ needs one digit after it, or a backslash before it")
        return "\\" + part[0][1] if part[0][0] == "$" else part[0][-1].replace("\\", "\\\\")

    replacement = quote(re.sub(r"(?s)\\.?|\$\d?", rewritten, call.constant(2, str)))
    return Value(
        f"regexp_replace({call.sql(0, STRING)}, {_pattern(call)}, {replacement}, 'g')", STRING
    )


@function("split", 2, 3)
def _split(call: Call) -> Value:
    if call.constant(2, int, -1) > 0:
        raise Refusal("split with a limit is not supported", UnsupportedError)
    return Value(f"string_split_regex({call.sql(0, STRING)}, {_pattern(call)})", pa.list_(STRING))


@function("get_json_object", 2)
def _get_json_object(call: Call) -> Value:
    path = call.constant(1, str)
    if not re.fullmatch(r"\$(\.\w+|\[\d+\])*", path):
        raise Refusal("only paths such as $.a.b[0] are supported", UnsupportedError)
    return Value(f"TRY(json_extract_string({call.sql(0, STRING)}, {quote(path)}))", STRING)
