"""Functions of dates and times. Fields of a timestamp are those of the session's zone."""

import re

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast, implicit
from parka.sql._statement import Refusal
from parka.sql._types import BIGINT, DATE, DOUBLE, INT, STRING, TIMESTAMP, TIMESTAMP_NTZ
from parka.sql._values import Value, failure, literal, quote, typed
from parka.sql.functions._registry import FUNCTIONS, Call, define, function

_DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"
_LETTERS = {
    "yyyy": "%Y",
    "y": "%Y",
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
_UNITS = {
    **dict.fromkeys(["year", "years", "yyyy", "yy", "y", "yr", "yrs"], "year"),
    **dict.fromkeys(["quarter", "qtr"], "quarter"),
    **dict.fromkeys(["month", "months", "mon", "mons", "mm"], "month"),
    **dict.fromkeys(["week", "weeks", "w"], "week"),
    **dict.fromkeys(["day", "days", "dd", "d"], "day"),
    **dict.fromkeys(["hour", "hours", "h", "hr", "hrs"], "hour"),
    **dict.fromkeys(["minute", "minutes", "m", "min", "mins"], "minute"),
    **dict.fromkeys(["second", "seconds", "s", "sec", "secs"], "second"),
    **{name: name for name in ["millisecond", "microsecond"]},
    "dow": "dayofweek",
    "dayofweek": "dayofweek",
    "doy": "dayofyear",
}
_MICROSECONDS = {"microsecond": 1, "millisecond": 10**3, "second": 10**6}
_MICROSECONDS |= {"minute": 60 * 10**6, "hour": 3600 * 10**6}
_MICROSECONDS |= {"day": 86400 * 10**6, "week": 7 * 86400 * 10**6}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}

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


def _unit(call: Call, index: int, allowed: list[str]) -> str:
    name = call.constant(index, str)
    if _UNITS.get(name.lower()) not in allowed:
        raise Refusal(f"{call.name} does not support the unit {name}", UnsupportedError)
    return _UNITS[name.lower()]


def _strftime_pattern(pattern: str) -> str:
    def converted(part: re.Match[str]) -> str:
        if part[0].startswith("'") and len(part[0]) > 1:
            return part[0][1:-1].replace("%", "%%") or "'"
        if part[0] == "%":
            return "%%"
        if part[0] not in _LETTERS:
            raise Refusal(f"{part[0]} is not supported in a pattern of times", UnsupportedError)
        return _LETTERS[part[0]]

    return re.sub(r"'[^']*'|([A-Za-z])\1*|[%'\[\]{}#]", converted, pattern)


def _parsed(call: Call, default: str | None = None) -> Value:
    """A timestamp, by the pattern in the second argument if the first is text."""
    if call[0].type != STRING or (len(call) == 1 and default is None):
        return cast(call[0], TIMESTAMP)
    pattern = _strftime_pattern(call.constant(1, str, default))
    if "%y" in pattern or "%Y" not in pattern:
        raise Refusal("a pattern for reading times needs a year as yyyy", UnsupportedError)
    text, found = call[0].sql, f"try_strptime({call[0].sql}, {quote(pattern)})"
    if "%-" not in pattern:
        # DuckDB takes 2024-1-2 for yyyy-MM-dd, where Spark fails or gives null.
        loose = failure("the text does not follow its pattern exactly: ", text)
        differs = f"lower(strftime({found}, {quote(pattern)})) <> lower({text})"
        found = f"CASE WHEN {differs} THEN {loose} ELSE {found} END"
    return Value(f"spark_instant({found})", TIMESTAMP)


@function("hour minute second", 1)
def _time_field(call: Call) -> Value:
    return typed(f"{call.name}({_local(call[0])})", INT)


@function("extract date_part datepart", 2)
def _extract(call: Call) -> Value:
    unit = _unit(
        call, 0, [*_MONTHS, "week", "day", "dayofweek", "dayofyear", "hour", "minute", "second"]
    )
    if unit == "second":
        micros = f"CAST(microsecond({_local(call[1])}) AS DECIMAL(8,0))"
        return typed(f"{micros} * 0.000001", types.decimal(8, 6))
    name = "weekofyear" if unit == "week" else unit
    return FUNCTIONS[name](Call(name, [call[1]]))


@function("trunc", 2)
def _trunc(call: Call) -> Value:
    return typed(f"date_trunc('{_unit(call, 1, [*_MONTHS, 'week'])}', {call.sql(0, DATE)})", DATE)


@function("date_trunc", 2)
def _date_trunc(call: Call) -> Value:
    unit = _unit(call, 0, [*_MONTHS, *_MICROSECONDS])
    return Value(f"date_trunc('{unit}', {call.sql(1, TIMESTAMP)})", TIMESTAMP)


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
    pattern = _strftime_pattern(call.constant(1, str, _DEFAULT_PATTERN if is_unix else None))
    return Value(f"strftime({_local(moment)}, {quote(pattern)})", STRING)


@function("months_between", 2)
def _months_between(call: Call) -> Value:
    a, b = _local(call[0]), _local(call[1])
    months = f"(year({a}) - year({b})) * 12 + month({a}) - month({b})"
    in_month = [
        f"(day({t}) * 86400 + hour({t}) * 3600 + minute({t}) * 60 + second({t}))" for t in (a, b)
    ]
    are_last = " AND ".join(f"CAST({t} AS DATE) = last_day({t})" for t in (a, b))
    fraction = f"({in_month[0]} - {in_month[1]}) / (31 * 86400)"
    exact = f"{months} + CASE WHEN day({a}) = day({b}) OR ({are_last}) THEN 0 ELSE {fraction} END"
    return typed(f"floor(({exact}) * 1e8 + 0.5) / 1e8", DOUBLE)


@function("timestampadd", 3)
def _timestampadd(call: Call) -> Value:
    unit, count = _unit(call, 0, [*_MONTHS, *_MICROSECONDS]), call.sql(1, INT)
    type = TIMESTAMP_NTZ if call[2].type == TIMESTAMP_NTZ else TIMESTAMP
    if unit in _MONTHS:
        return Value(f"({call.sql(2, type)} + to_months({count} * {_MONTHS[unit]}))", type)
    if unit in ("day", "week"):
        return Value(f"({call.sql(2, type)} + to_{unit}s({count}))", type)
    micros = f"CAST({count} AS BIGINT) * {_MICROSECONDS[unit]}"
    return Value(f"({call.sql(2, type)} + to_microseconds({micros}))", type)


@function("timestampdiff", 3)
def _timestampdiff(call: Call) -> Value:
    unit = _unit(call, 0, list(_MICROSECONDS))
    micros = f"epoch_us({_local(call[2])}) - epoch_us({_local(call[1])})"
    return Value(f"(({micros}) // {literal(_MICROSECONDS[unit]).sql})", BIGINT)
