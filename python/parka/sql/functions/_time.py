"""Functions of dates and times. Fields of a timestamp are those of the session's zone."""

import itertools
import re
from collections.abc import Iterator

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, implicit
from parka.sql._statement import Refusal
from parka.sql._types import BIGINT, DATE, DOUBLE, INT, STRING, TIMESTAMP, TIMESTAMP_NTZ
from parka.sql._values import Value, failure, literal, quote, typed
from parka.sql.functions._registry import Call, apply, define, function

_DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"
_LETTERS = {
    "yyyy": "%Y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%-m",
    "dd": "%d",
    "d": "%-d",
    "DDD": "%j",
    "D": "%-j",
    "HH": "%H",
    "H": "%-H",
    "hh": "%I",
    "h": "%-I",
    "mm": "%M",
    "m": "%-M",
    "ss": "%S",
    "s": "%-S",
    "SSS": "%g",
    "SSSSSS": "%f",
    "a": "%p",
    "EEEE": "%A",
    "EEE": "%a",
    "EE": "%a",
    "E": "%a",
    "yy": "%y",
}
_OFFSETS = {"XXX": ":", "xxx": ":", "XX": "", "xx": "", "Z": ""}  # with what follows the hours
# What Spark reads for each of strptime's fields, which take more.
_READ_AS = {"%Y": r"\d{4}", "%j": r"\d{3}", "%-j": r"\d{1,3}", "%g": r"\d{1,3}", "%f": r"\d{1,6}"}
_READ_AS |= {"%B": "[a-z]+", "%A": "[a-z]+", "%b": "[a-z]{3}", "%a": "[a-z]{3}", "%p": "[ap]m"}
# Each unit with its other names.
_TRUNCATED = {"year": "yyyy yy", "quarter": "", "month": "mon mm", "week": ""}
_TRUNCATED_TIMES = {"day": "dd", "hour": "", "minute": "", "second": ""}
_TRUNCATED_TIMES |= {"millisecond": "", "microsecond": ""}
_EXTRACTED = {
    "year": "y years yr yrs",
    "yearofweek": "",
    "quarter": "qtr",
    "month": "mon mons months",
    "week": "w weeks",
    "day": "d days",
    "dayofweek": "dow",
    "dayofweek_iso": "dow_iso",
    "doy": "",
    "hour": "h hours hr hrs",
    "minute": "m min mins minutes",
    "second": "s sec seconds secs",
}
_DATE_FIELDS = {
    "yearofweek": "isoyear",
    "dayofweek_iso": "isodow",
    "week": "week",
    "doy": "dayofyear",
}
_WEEKDAYS = ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]
_MICROSECONDS = {"microsecond": 1, "millisecond": 10**3, "second": 10**6}
_MICROSECONDS |= {"minute": 60 * 10**6, "hour": 3600 * 10**6}
_MICROSECONDS |= {"day": 86400 * 10**6, "week": 7 * 86400 * 10**6}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_COUNTED = dict.fromkeys([*_MONTHS, *_MICROSECONDS], "")

define("year quarter month day dayofmonth dayofyear weekofyear", [DATE], INT, "{name}({0})")
define("dayofweek", [DATE], INT, "dayofweek({0}) + 1")
define("weekday", [DATE], INT, "isodow({0}) - 1")
define("last_day", [DATE], DATE, "last_day({0})")
define("current_date curdate", [], DATE, "current_date")
define("current_timestamp now", [], TIMESTAMP, "now()")
define("localtimestamp", [], TIMESTAMP_NTZ, "now()")
define("current_timezone", [], STRING, "current_setting('TimeZone')")
define("date_add dateadd", [DATE, INT], DATE, "{0} + {1}")
define("date_sub", [DATE, INT], DATE, "{0} - {1}")
define("datediff date_diff", [DATE, DATE], INT, "{0} - {1}")
define("add_months", [DATE, INT], DATE, "{0} + to_months({1})")
define("make_date", [INT, INT, INT], DATE, "TRY(make_date({0}, {1}, {2}))")
define("unix_date", [DATE], INT, "{0} - DATE '1970-01-01'")
define("date_from_unix_date", [INT], DATE, "DATE '1970-01-01' + {0}")
define("unix_micros", [TIMESTAMP], BIGINT, "epoch_us({0})")
define("unix_millis", [TIMESTAMP], BIGINT, "floor(CAST(epoch_us({0}) AS DECIMAL(19,0)) * 0.001)")
define("timestamp_micros", [BIGINT], TIMESTAMP, "make_timestamptz({0})")
define("timestamp_millis", [BIGINT], TIMESTAMP, "make_timestamptz({0} * 1000)")
define(
    "from_utc_timestamp", [TIMESTAMP, STRING], TIMESTAMP, "timezone('UTC', spark_to_zone({1}, {0}))"
)
define(
    "to_utc_timestamp", [TIMESTAMP, STRING], TIMESTAMP, "spark_from_zone({1}, timezone('UTC', {0}))"
)


def _local(value: Value) -> str:
    """Text may name a zone, so it becomes an instant first."""
    moment = value if types.is_moment(value.type) else implicit(value, TIMESTAMP)
    return cast(moment, TIMESTAMP_NTZ).sql


def _unit(call: Call, index: int, units: dict[str, str]) -> str:
    name = call.constant(index, str)
    for unit, others in units.items():
        if name.lower() in (unit, *others.split()):
            return unit
    raise Refusal(f"{call.name} does not support the unit {name}", UnsupportedError)


def _pattern_parts(pattern: str) -> Iterator[tuple[str, str]]:
    """Each is a run of one letter, or else plain text."""
    for part in re.finditer(r"(?s)'((?:[^']|'')*)'|([A-Za-z])\2*|.", pattern):
        if part[1] is not None:
            yield "", part[1].replace("''", "'") or "'"
        elif part[0] in _LETTERS or part[0] in _OFFSETS:
            yield part[0], ""
        elif part[2] or part[0] in "'[]{}#":
            raise Refusal(f"{part[0]} is not supported in a pattern of times", UnsupportedError)
        else:
            yield "", part[0]


def _parsed(call: Call, default: str | None = None) -> Value:
    """A timestamp, by the pattern in the second argument unless the first is a time already."""
    if types.is_moment(call[0].type) or (len(call) == 1 and default is None):
        return cast(call[0], TIMESTAMP)
    pattern, shape = "", ""
    for letters, plain in _pattern_parts(call.constant(1, str, default)):
        if letters in _OFFSETS:
            pattern += "%z"
            shape += rf"(?:[+-]\d\d{_OFFSETS[letters]}\d\d{'|Z' if 'X' in letters else ''})"
        elif letters:
            field = _LETTERS[letters]
            pattern += "%f" if field == "%g" else field
            shape += _READ_AS.get(field, r"\d\d?" if "-" in field else r"\d\d")
        else:
            pattern += plain.replace("%", "%%")
            shape += "".join(rf"\x{{{ord(character):x}}}" for character in plain)
    if "%y" in pattern or "%Y" not in pattern:
        raise Refusal("a pattern for reading times needs a year as yyyy", UnsupportedError)
    text = call.sql(0, STRING)
    numeric = f"regexp_replace({text}, '(\\d ?)Z', '\\1+00:00')" if "%z" in pattern else text
    found = f"try_strptime({numeric}, {quote(pattern)})"
    # DuckDB takes 2024-1-2 for yyyy-MM-dd, where Spark fails or gives null.
    loose = failure("the text does not follow its pattern exactly: ", text)
    found = (
        f"CASE WHEN regexp_full_match({text}, {quote(shape)}, 'i') THEN {found} "
        f"WHEN isfinite({found}) THEN {loose} END"
    )
    return Value(found if "%z" in pattern else f"spark_instant({found})", TIMESTAMP)


@function("hour minute second", 1)
def _time_field(call: Call) -> Value:
    return typed(f"{call.name}({_local(call[0])})", INT)


@function("extract date_part datepart", 2)
def _extract(call: Call) -> Value:
    unit = _unit(call, 0, _EXTRACTED)
    if call[1].type == types.INTERVAL:
        return _of_interval(unit, call[1])
    if unit == "second":
        return _seconds(f"microsecond({_local(call[1])})")
    if unit in _DATE_FIELDS:
        return typed(f"{_DATE_FIELDS[unit]}({call.sql(1, DATE)})", INT)
    return apply(unit, call[1])


def _seconds(micros: str) -> Value:
    return typed(f"CAST({micros} AS DECIMAL(8,0)) * 0.000001", types.decimal(8, 6))


def _of_interval(unit: str, span: Value) -> Value:
    micros, months = f"spark_interval_micros({span.sql})", f"spark_interval_months({span.sql})"
    if unit == "second":
        return _seconds(f"{micros} % 60000000")
    fields = {
        "year": typed(f"{months} // 12", INT),
        "month": typed(f"{months} % 12", types.TINYINT),
        "day": typed(f"{micros} // {_MICROSECONDS['day']}", INT),
        "hour": typed(f"{micros} // {_MICROSECONDS['hour']} % 24", types.TINYINT),
        "minute": typed(f"{micros} // {_MICROSECONDS['minute']} % 60", types.TINYINT),
    }
    if unit not in fields:
        raise Refusal(f"an interval has no {unit}")
    return fields[unit]


@function("trunc", 2)
def _trunc(call: Call) -> Value:
    return typed(f"date_trunc('{_unit(call, 1, _TRUNCATED)}', {call.sql(0, DATE)})", DATE)


@function("date_trunc", 2)
def _date_trunc(call: Call) -> Value:
    unit = _unit(call, 0, _TRUNCATED | _TRUNCATED_TIMES)
    return Value(f"date_trunc('{unit}', {call.sql(1, TIMESTAMP)})", TIMESTAMP)


@function("next_day", 2)
def _next_day(call: Call) -> Value:
    date, name = call.sql(0, DATE), f"upper({call.sql(1, STRING)})"
    cases = (
        f"WHEN {name} IN ('{day[:2]}', '{day[:3]}', '{day}') THEN {number}"
        for number, day in enumerate(_WEEKDAYS, 1)
    )
    days = f"(CASE {' '.join(cases)} END - isodow({date}) + 6) % 7 + 1"
    return Value(f"({date} + CAST({days} AS INTEGER))", DATE)


@function("make_timestamp make_timestamp_ltz make_timestamp_ntz", 6, 7)
def _make_timestamp(call: Call) -> Value:
    date = apply("make_date", *call.arguments[:3]).sql
    hour, minute, second = call.sql(3, INT), call.sql(4, INT), call.sql(5, types.decimal(16, 6))
    is_valid = (
        f"{hour} BETWEEN 0 AND 23 AND {minute} BETWEEN 0 AND 59 AND {second} BETWEEN 0 AND 60"
    )
    micros = (
        f"({hour} * 60 + {minute}) * CAST(60000000 AS BIGINT) + CAST({second} * 1000000 AS BIGINT)"
    )
    local = Value(
        f"CASE WHEN {is_valid} THEN {date} + to_microseconds({micros}) END", TIMESTAMP_NTZ
    )
    if call.name.endswith("ntz"):
        call.check_count(6, 6)
        return local
    if len(call) == 7:
        return Value(f"spark_from_zone({call.sql(6, STRING)}, {local.sql})", TIMESTAMP)
    return cast(local, TIMESTAMP)


@function("convert_timezone", 2, 3)
def _convert_timezone(call: Call) -> Value:
    local, zone = call.sql(len(call) - 1, TIMESTAMP_NTZ), call.sql(len(call) - 2, STRING)
    instant = f"spark_instant({local})"
    if len(call) == 3:
        instant = f"spark_from_zone({call.sql(0, STRING)}, {local})"
    return Value(f"spark_to_zone({zone}, {instant})", TIMESTAMP_NTZ)


@function("to_date", 1, 2)
def _to_date(call: Call) -> Value:
    return cast(call[0] if len(call) == 1 else _parsed(call), DATE)


@function("to_timestamp to_timestamp_ltz try_to_timestamp", 1, 2)
def _to_timestamp(call: Call) -> Value:
    return _parsed(call)


@function("to_timestamp_ntz", 1)
def _to_timestamp_ntz(call: Call) -> Value:
    return cast(call[0], TIMESTAMP_NTZ)


@function("timestamp_seconds", 1)
def _timestamp_seconds(call: Call) -> Value:
    return cast(call.of_kind(0, types.is_number), TIMESTAMP)


@function("unix_timestamp to_unix_timestamp unix_seconds", 0, 2)
def _unix_timestamp(call: Call) -> Value:
    moment = _parsed(call, _DEFAULT_PATTERN) if len(call) else Value("now()", TIMESTAMP)
    if call.name == "unix_seconds":
        return cast(moment, BIGINT)
    return Value(f"(epoch_us({moment.sql}) // 1000000)", BIGINT)


@function("date_format from_unixtime", 1, 2)
def _date_format(call: Call) -> Value:
    is_unix = call.name == "from_unixtime"
    moment = cast(implicit(call[0], BIGINT), TIMESTAMP) if is_unix else call[0]
    parts = _pattern_parts(call.constant(1, str, _DEFAULT_PATTERN if is_unix else None))
    pieces = []
    for is_offset, run in itertools.groupby(parts, lambda part: part[0] in _OFFSETS):
        if is_offset:
            pieces += [_offset_text(implicit(moment, TIMESTAMP), letters) for letters, _ in run]
        else:
            pattern = "".join(_LETTERS.get(a) or plain.replace("%", "%%") for a, plain in run)
            pieces.append(f"strftime({_local(moment)}, {quote(pattern)})")
    if not pieces:
        raise Refusal("the pattern is empty")
    return Value(f"({' || '.join(pieces)})", STRING)


def _offset_text(instant: Value, letters: str) -> str:
    text = f"spark_offset_text({instant.sql}, '{_OFFSETS[letters]}')"
    return f"regexp_replace({text}, '^.00:?00$', 'Z')" if "X" in letters else text


@function("months_between", 2, 3)
def _months_between(call: Call) -> Value:
    instants = [implicit(value, TIMESTAMP) for value in call.arguments[:2]]
    a, b = (cast(instant, DATE) for instant in instants)
    # The seconds that have passed in a day are not those of the clock when summer time starts.
    seconds = [
        f"(day({date.sql}) * 86400 + (epoch_us({instant.sql}) "
        f"- epoch_us({cast(date, TIMESTAMP).sql})) // 1000000)"
        for date, instant in zip((a, b), instants, strict=True)
    ]
    are_last = " AND ".join(f"{date.sql} = last_day({date.sql})" for date in (a, b))
    fraction = f"({seconds[0]} - {seconds[1]}) / (31 * 86400)"
    exact = (
        f"date_diff('month', {b.sql}, {a.sql}) "
        f"+ CASE WHEN day({a.sql}) = day({b.sql}) OR ({are_last}) THEN 0 ELSE {fraction} END"
    )
    rounds = call.constant(2, bool, True)
    return typed(f"floor(({exact}) * 1e8 + 0.5) / 1e8" if rounds else exact, DOUBLE)


@function("timestampadd", 3)
def _timestampadd(call: Call) -> Value:
    unit, count = _unit(call, 0, _COUNTED), call.sql(1, INT)
    type = TIMESTAMP_NTZ if call[2].type == TIMESTAMP_NTZ else TIMESTAMP
    if unit in _MONTHS:
        return Value(f"({call.sql(2, type)} + to_months({count} * {_MONTHS[unit]}))", type)
    if unit in ("day", "week"):
        return Value(f"({call.sql(2, type)} + to_{unit}s({count}))", type)
    micros = f"CAST({count} AS BIGINT) * {_MICROSECONDS[unit]}"
    return Value(f"({call.sql(2, type)} + to_microseconds({micros}))", type)


@function("timestampdiff", 3)
def _timestampdiff(call: Call) -> Value:
    unit, start, end = _unit(call, 0, _COUNTED), _local(call[1]), _local(call[2])
    if unit in _MONTHS:
        # The last month counts once its day and time are reached.
        a, b = (f"({t} - date_trunc('month', {t}))" for t in (start, end))
        months = f"date_diff('month', {start}, {end})"
        short = f"if({months} > 0 AND {b} < {a}, 1, 0) - if({months} < 0 AND {b} > {a}, 1, 0)"
        return Value(f"(({months} - ({short})) // {_MONTHS[unit]})", BIGINT)
    micros = f"epoch_us({end}) - epoch_us({start})"
    return Value(f"(({micros}) // {literal(_MICROSECONDS[unit]).sql})", BIGINT)
