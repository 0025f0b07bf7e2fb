"""Aggregates and window functions."""

from collections.abc import Callable

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import cast
from parka.sql._operators import as_number, condition, quotient, sort_key
from parka.sql._statement import Refusal
from parka.sql._types import BIGINT, BOOLEAN, DOUBLE, INT
from parka.sql._values import NULL, Value, typed
from parka.sql.functions._registry import AGGREGATES, MANY, Build, Call, function

_OTHER_NAMES = {
    "std": "stddev_samp",
    "stddev": "stddev_samp",
    "variance": "var_samp",
    "every": "bool_and",
    "some": "bool_or",
    "any": "bool_or",
}


def _aggregate(names: str, least: int, most: int | None = None) -> Callable[[Build], Build]:
    AGGREGATES.update(names.split())
    return function(names, least, most)


def _over(call: Call, name: str, arguments: str, only: str = "") -> str:
    """With the call's DISTINCT, FILTER and OVER, and over the rows where `only` holds."""
    tests = " AND ".join(test for test in (call.filter, only) if test)
    sql = f"{_OTHER_NAMES.get(name, name)}({'DISTINCT ' if call.distinct else ''}{arguments})"
    return sql + (f" FILTER (WHERE {tests})" if tests else "") + call.window


def _windowed(call: Call, name: str, arguments: str = "") -> str:
    if not call.window or call.filter or call.distinct:
        raise Refusal(f"{call.name} needs OVER, and takes no FILTER or DISTINCT")
    return f"{name}({arguments}{' IGNORE NULLS' if call.ignores_nulls else ''}){call.window}"


@_aggregate("count approx_count_distinct", 1, MANY)
def _count(call: Call) -> Value:
    if call.name != "count":  # An exact count is within any tolerance.
        call.distinct, call.arguments = True, call.arguments[:1]
    if len(call) == 1:
        is_all = isinstance(call[0].constant, int) and not call.distinct
        return Value(_over(call, "count", "*" if is_all else call[0].sql), BIGINT)
    columns = [value.sql for value in call.arguments]
    complete = " AND ".join(f"{column} IS NOT NULL" for column in columns)
    return Value(_over(call, "count", f"row({', '.join(columns)})", complete), BIGINT)


@_aggregate("count_if", 1)
def _count_if(call: Call) -> Value:
    return Value(_over(call, "count", "*", condition(call[0])), BIGINT)


@_aggregate("sum", 1)
def _sum(call: Call) -> Value:
    number = as_number(call[0])
    total, type = _over(call, "sum", number.sql), number.type
    if types.is_decimal(type):
        return Value(total, types.decimal(type.precision + 10, type.scale))
    return typed(total, BIGINT if types.is_integer(type) else DOUBLE)


@_aggregate("avg mean", 1)
def _avg(call: Call) -> Value:
    number = as_number(call[0])
    if not types.is_decimal(number.type):
        return typed(_over(call, "avg", number.sql), DOUBLE)
    count = Value(_over(call, "count", number.sql), types.as_decimal(BIGINT))
    return quotient(
        _sum(call), count, types.decimal(number.type.precision + 4, number.type.scale + 4)
    )


@_aggregate("min max", 1)
def _extreme(call: Call) -> Value:
    if pa.types.is_nested(call[0].type):
        arguments = f"{call[0].sql}, {sort_key(call[0])}"
        return Value(_over(call, f"arg_{call.name}", arguments), call[0].type)
    return Value(_over(call, call.name, call[0].sql), call[0].type)


@_aggregate("min_by max_by", 2)
def _extreme_by(call: Call) -> Value:
    return Value(
        _over(call, f"arg_{call.name[:3]}_null", f"{call[0].sql}, {sort_key(call[1])}"),
        call[0].type,
    )


@_aggregate("first last first_value last_value any_value", 1, 2)
def _first(call: Call) -> Value:
    name = "last" if call.name.startswith("last") else "first"
    call.ignores_nulls |= call.constant(1, bool, False)
    if call.window:
        return Value(_windowed(call, f"{name}_value", call[0].sql), call[0].type)
    only = f"{call[0].sql} IS NOT NULL" if call.ignores_nulls else ""
    return Value(_over(call, name, call[0].sql, only), call[0].type)


@_aggregate("collect_list array_agg collect_set", 1)
def _collect(call: Call) -> Value:
    call.distinct |= call.name == "collect_set"
    items = _over(call, "list", call[0].sql, f"{call[0].sql} IS NOT NULL")
    return typed(f"coalesce({items}, [])", pa.list_(call[0].type))


@_aggregate("bool_and bool_or every some any", 1)
def _of_booleans(call: Call) -> Value:
    return Value(_over(call, call.name, condition(call[0])), BOOLEAN)


@_aggregate("bit_and bit_or bit_xor", 1)
def _of_bits(call: Call) -> Value:
    return Value(_over(call, call.name, call.of_kind(0, types.is_integer).sql), call[0].type)


@_aggregate("std stddev stddev_samp stddev_pop variance var_samp var_pop median", 1)
def _statistic(call: Call) -> Value:
    return Value(_over(call, call.name, call.sql(0, DOUBLE)), DOUBLE)


@_aggregate("mode", 1)
def _mode(call: Call) -> Value:
    return Value(_over(call, "mode", call[0].sql), call[0].type)


@_aggregate("covar_pop covar_samp corr", 2)
def _of_pairs(call: Call) -> Value:
    pair = [call.sql(0, DOUBLE), call.sql(1, DOUBLE)]
    only = " AND ".join(f"{value} IS NOT NULL" for value in pair)
    sql = _over(call, call.name, ", ".join(pair))
    if call.name == "corr":  # DuckDB gives NaN where a side does not vary.
        varies = " AND ".join(f"{_over(call, 'var_pop', value, only)} <> 0" for value in pair)
        sql = f"CASE WHEN {varies} THEN {sql} END"
    return Value(sql, DOUBLE)


@_aggregate("percentile percentile_cont percentile_disc percentile_approx approx_percentile", 2, 3)
def _percentile(call: Call) -> Value:
    is_exact = "approx" not in call.name
    if is_exact and len(call) == 3:
        raise Refusal("a percentile with frequencies is not supported", UnsupportedError)
    value = cast(as_number(call[0]), DOUBLE) if is_exact else as_number(call[0])
    several = types.is_array(call[1].type)
    if types.is_number(call[1].type) and (call[1].constant or 0) < 0:
        raise Refusal("a percentile is between 0 and 1")
    shares = typed(call[1].sql, pa.list_(DOUBLE) if several else DOUBLE).sql
    name = "quantile_cont" if call.name in ("percentile", "percentile_cont") else "quantile_disc"
    if call.descends:
        return Value(f"(0 - {_over(call, name, f'-{value.sql}, {shares}')})", DOUBLE)
    sql = _over(call, name, f"{value.sql}, {shares}")
    return Value(sql, pa.list_(value.type) if several else value.type)


@_aggregate("grouping grouping_id", 1, MANY)
def _grouping(call: Call) -> Value:
    columns = ", ".join(value.sql for value in call.arguments)
    return typed(f"grouping({columns})", types.TINYINT if call.name == "grouping" else BIGINT)


@_aggregate("row_number rank dense_rank percent_rank cume_dist", 0)
def _rank(call: Call) -> Value:
    return typed(
        _windowed(call, call.name), DOUBLE if call.name in ("percent_rank", "cume_dist") else INT
    )


@_aggregate("ntile", 1)
def _ntile(call: Call) -> Value:
    return typed(_windowed(call, "ntile", call.sql(0, INT)), INT)


@_aggregate("nth_value", 2)
def _nth_value(call: Call) -> Value:
    return Value(_windowed(call, "nth_value", f"{call[0].sql}, {call.sql(1, INT)}"), call[0].type)


@_aggregate("lag lead", 1, 3)
def _neighbour(call: Call) -> Value:
    default = cast(call[2] if len(call) == 3 else NULL, call[0].type)
    arguments = f"{call[0].sql}, {call.sql(1, INT, 1)}, {default.sql}"
    return Value(_windowed(call, call.name, arguments), call[0].type)
