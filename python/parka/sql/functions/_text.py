"""Functions of text and bytes."""

import re

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, implicit, transformed, unified
from parka.sql._statement import Refusal
from parka.sql._types import BIGINT, BINARY, BOOLEAN, INT, STRING
from parka.sql._values import Value, failure, literal, quote, typed
from parka.sql.functions._registry import MANY, Call, apply, define, function

_ALL = 2**31 - 1
_LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"
_CLASSES = {
    r"\s": "[:space:]",
    r"\S": "[:^space:]",
    **{
        rf"\p{{{name}}}": f"[:{name.lower()}:]"
        for name in ["Alnum", "Alpha", "Digit", "Lower", "Print", "Punct", "Space", "Upper"]
    },
}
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
    "WHEN {2} > 0 THEN spark_join(string_split({0}, {1})[:{2}], {1}) "
    "ELSE spark_reverse(spark_join("
    "string_split(spark_reverse({0}), spark_reverse({1}))[:-{2}], spark_reverse({1}))) END",
)
define(
    "find_in_set",
    [STRING, STRING],
    INT,
    "CASE WHEN {0} || {1} IS NOT NULL "
    "THEN coalesce(list_position(string_split({1}, ','), {0}), 0) END",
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
    if not any(types.is_array(value.type) for value in call.arguments):
        texts = (call.sql(i, STRING) for i in range(len(call)))
        return Value(f"concat_ws({', '.join(texts)})", STRING)
    lists = [
        cast(v, pa.list_(STRING)).sql if types.is_array(v.type) else f"[{implicit(v, STRING).sql}]"
        for v in call.arguments[1:]
    ]
    return Value(f"spark_join(flatten([{', '.join(lists)}]), {call.sql(0, STRING)})", STRING)


@function("reverse", 1)
def _reverse(call: Call) -> Value:
    if types.is_array(call[0].type):
        return Value(f"list_reverse({call[0].sql})", call[0].type)
    return Value(f"spark_reverse({_as_text(call)})", STRING)


@function("elt", 2, MANY)
def _elt(call: Call) -> Value:
    cases = (f"WHEN {i} THEN {call.sql(i, STRING)}" for i in range(1, len(call)))
    return Value(f"CASE {call.sql(0, INT)} {' '.join(cases)} END", STRING)


@function("encode decode", 2)
def _recode(call: Call) -> Value:
    if call.constant(1, str).upper() not in ("UTF-8", "UTF8"):
        raise Refusal(f"{call.name} supports only UTF-8", UnsupportedError)
    source, to = (STRING, BINARY) if call.name == "encode" else (BINARY, STRING)
    return cast(implicit(call[0], source), to)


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


def _pattern(call: Call, index: int = 1, *, only_tests: bool = False) -> str:
    """Java's for RE2, which refuses most of what only Java has, but reads these in another way."""
    pattern = call[index].constant
    if not isinstance(pattern, str):
        return call.sql(index, STRING)
    if re.search(r"\[[^\]]*(&&|\[)", re.sub(r"(?s)\\Q.*?(\\E|$)|\\.", "", pattern)):
        raise Refusal("a class inside a class of characters is not supported", UnsupportedError)
    flags = "".join(re.findall(r"\(\?([a-z-]+)[:)]", pattern))
    in_class = False

    def rewritten(match: re.Match[str]) -> str:
        nonlocal in_class
        part = match[0]
        if part in _CLASSES:
            return _CLASSES[part] if in_class else f"[{_CLASSES[part]}]"
        if part[0] in "[]":
            in_class = part[0] == "["
        elif part == "." and not in_class and "s" not in flags:
            return f"[^{_LINE_ENDS}]"
        elif part == "$" and not in_class and "m" not in flags and only_tests:
            return rf"(?:\r\n|[{_LINE_ENDS}])?$"
        elif re.fullmatch(r"\\u\w{4}", part):
            return rf"\x{{{part[2:]}}}"
        return part

    parts = r"(?s)\\Q.*?(?:\\E|$)|\\p\{\w+\}|\\u\w{4}|\\.|\[\^?\]?|[].$]"
    return quote(re.sub(parts, rewritten, pattern))


def _never_empty(pattern: str, sql: str, advice: str) -> str:
    """Java and RE2 disagree on where a pattern matches no characters."""
    problem = failure(f"a pattern that can match no characters is not supported here; {advice}")
    return f"CASE WHEN regexp_matches('', {pattern}) THEN {problem} ELSE {sql} END"


@function("rlike regexp regexp_like", 2)
def _rlike(call: Call) -> Value:
    pattern = _pattern(call, only_tests=True)
    return Value(f"regexp_matches({call.sql(0, STRING)}, {pattern})", BOOLEAN)


@function("regexp_count", 2)
def _regexp_count(call: Call) -> Value:
    return typed(f"len(regexp_extract_all({call.sql(0, STRING)}, {_pattern(call)}))", INT)


@function("regexp_substr", 2)
def _regexp_substr(call: Call) -> Value:
    return Value(f"nullif(regexp_extract({call.sql(0, STRING)}, {_pattern(call)}), '')", STRING)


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
    sql = f"regexp_replace({call.sql(0, STRING)}, {_pattern(call)}, {replacement}, 'g')"
    if call[2].constant and not re.fullmatch(r"\^[^|]*|\$", str(call[1].constant)):
        sql = _never_empty(_pattern(call), sql, "start it with ^, or write + for *")
    return Value(sql, STRING)


@function("split", 2, 3)
def _split(call: Call) -> Value:
    text, pattern, limit = call.sql(0, STRING), _pattern(call), call.constant(2, int, -1)
    parts = f"string_split_regex({text}, {pattern})"
    if call[1].constant == "":
        return Value(f"{parts}[:{limit}]" if limit > 0 else parts, pa.list_(STRING))
    if limit > 0:
        # The last part starts after the others and their separators.
        pieces = f"{parts}[:{limit - 1}] || regexp_extract_all({text}, {pattern})[:{limit - 1}]"
        last = f"substr({text}, length(array_to_string({pieces}, '')) + 1)"
        parts = f"if(len({parts}) > {limit}, {parts}[:{limit - 1}] || [{last}], {parts})"
    sql = _never_empty(pattern, parts, "for a bar, write '[|]'")
    return Value(f"CASE WHEN {pattern} IS NOT NULL THEN {sql} END", pa.list_(STRING))


@function("str_to_map", 1, 3)
def _str_to_map(call: Call) -> Value:
    between, within = [*call.arguments[1:], *[literal(","), literal(":")][len(call) - 1 :]]
    pairs = transformed(
        apply("split", call[0], between), lambda pair: apply("split", pair, within, literal(2))
    )
    keys = transformed(pairs, lambda pair: apply("get", pair, literal(0)))
    values = transformed(pairs, lambda pair: apply("get", pair, literal(1)))
    return apply("map_from_arrays", keys, values)
