"""Functions that take a function, such as x -> x + 1."""

from collections.abc import Callable

import pyarrow as pa

from parka.sql import _types as types
from parka.sql._casts import cast, entries_of, field_of, keys_of, values_of
from parka.sql._operators import condition
from parka.sql._statement import Refusal
from parka.sql._types import BOOLEAN, INT, is_array, is_map
from parka.sql._values import NULL, Value, literal, typed
from parka.sql.functions._registry import TAKE_LAMBDAS, Build, Call, apply, function


def _taking_lambda(names: str, count: int, most_lambdas: int = 1) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        def checked(call: Call) -> Value:
            if not 1 <= len(call.functions) <= most_lambdas:
                raise Refusal(f"{call.name} ends with a function such as x -> x + 1")
            return build(call)

        TAKE_LAMBDAS.update(names.split())
        return function(names, count)(checked)

    return register


def _each(call: Call, array: Value, body: Callable[[Value, Value], Value], *, keeps: bool) -> Value:
    """`body` takes an element and its place. With `keeps`, it decides which elements stay."""
    item, place = f"item{call.depth}", f"place{call.depth}"
    # DuckDB counts places from 1.
    result = body(Value(item, array.type.value_type), Value(f"CAST({place} - 1 AS INTEGER)", INT))
    head = f"{array.sql}, lambda {item}, {place}"
    if keeps:
        return Value(f"list_filter({head}: {condition(result)})", array.type)
    return Value(f"list_transform({head}: {result.sql})", pa.list_(result.type))


@_taking_lambda("transform filter", 1)
def _transform(call: Call) -> Value:
    return _each(call, call.of_kind(0, is_array), call.functions[0], keeps=call.name == "filter")


@_taking_lambda("exists forall", 1)
def _exists(call: Call) -> Value:
    def verdict(item: Value, _: Value) -> Value:
        return Value(condition(call.functions[0](item)), BOOLEAN)

    decisive = literal(call.name == "exists")
    verdicts = _each(call, call.of_kind(0, is_array), verdict, keeps=False)
    return Value(f"({apply('array_contains', verdicts, decisive).sql} = {decisive.sql})", BOOLEAN)


@_taking_lambda("map_filter transform_keys transform_values", 1)
def _of_entries(call: Call) -> Value:
    def body(entry: Value, _: Value) -> Value:
        return call.functions[0](field_of(entry, 0), field_of(entry, 1))

    whole = call.of_kind(0, is_map)
    results = _each(call, entries_of(whole), body, keeps=call.name == "map_filter")
    if call.name == "map_filter":
        return Value(f"map_from_entries({results.sql})", whole.type)
    if call.name == "transform_keys":
        return apply("map_from_arrays", results, values_of(whole))
    return apply("map_from_arrays", keys_of(whole), results)


@_taking_lambda("zip_with", 2)
def _zip_with(call: Call) -> Value:
    def body(pair: Value, _: Value) -> Value:
        return call.functions[0](field_of(pair, 0), field_of(pair, 1))

    return _each(call, apply("arrays_zip", *call.arguments), body, keeps=False)


@_taking_lambda("aggregate reduce", 2, most_lambdas=2)
def _aggregate(call: Call) -> Value:
    """DuckDB folds values of one type, so each has room for both the total and an element."""
    array, start = call.of_kind(0, is_array), call[1]
    total, item = f"total{call.depth}", f"item{call.depth}"
    no_total, no_item = cast(NULL, start.type).sql, cast(NULL, array.type.value_type).sql
    merged = call.functions[0](
        Value(f"struct_extract({total}, 'total')", start.type),
        Value(f"struct_extract({item}, 'item')", array.type.value_type),
    )
    if merged.type != start.type:
        kinds = f"{types.spark_name(merged.type)}, and the start is {types.spark_name(start.type)}"
        raise Refusal(f"the function gives {kinds}; cast one of them")
    first = f"[{{'total': {typed(start.sql, start.type).sql}, 'item': {no_item}}}]"
    others = f"list_transform({array.sql}, lambda {item}: {{'total': {no_total}, 'item': {item}}})"
    step = f"lambda {total}, {item}: {{'total': {merged.sql}, 'item': {no_item}}}"
    result = Value(f"struct_extract(list_reduce({first} || {others}, {step}), 'total')", start.type)
    if len(call.functions) == 1:
        return result
    result = call.functions[1](result)
    return Value(f"CASE WHEN {array.sql} IS NOT NULL THEN {result.sql} END", result.type)
