"""Functions of arrays, maps and structs."""

import pyarrow as pa

from parka.sql import _types as types
from parka.sql._casts import cast, keys_of, make_struct, unified, values_of
from parka.sql._operators import condition
from parka.sql._statement import Refusal
from parka.sql._types import BOOLEAN, INT, STRING, is_array, is_map
from parka.sql._values import Value, failure, typed
from parka.sql.functions._registry import MANY, Call, function


def _with_element(call: Call) -> tuple[Value, Value]:
    type = types.common([call.of_kind(0, is_array).type.value_type, call[1].type])
    return cast(call[0], pa.list_(type)), cast(call[1], type)


@function("array", 0, MANY)
def _array(call: Call) -> Value:
    items = unified(call.arguments)
    return typed(
        f"[{', '.join(item.sql for item in items)}]",
        pa.list_(items[0].type if items else types.NULL),
    )


@function("map", 0, MANY)
def _map(call: Call) -> Value:
    if len(call) % 2:
        raise Refusal("map takes a value after each key")
    keys, values = (_array(Call("array", call.arguments[i::2])) for i in (0, 1))
    return _map_from_arrays(Call("map", [keys, values]))


@function("map_from_arrays", 2)
def _map_from_arrays(call: Call) -> Value:
    keys, values = call.of_kind(0, is_array), call.of_kind(1, is_array)
    if keys.type.value_type == types.NULL:
        keys = cast(keys, pa.list_(STRING))
    return Value(
        f"map({keys.sql}, {values.sql})", pa.map_(keys.type.value_type, values.type.value_type)
    )


@function("struct", 1, MANY)
def _struct(call: Call) -> Value:
    names = call.argument_names or [None] * len(call)
    return make_struct([(name or f"col{i + 1}", call[i]) for i, name in enumerate(names)])


@function("named_struct", 2, MANY)
def _named_struct(call: Call) -> Value:
    if len(call) % 2:
        raise Refusal("named_struct takes a value after each name")
    return make_struct([(call.constant(i, str), call[i + 1]) for i in range(0, len(call), 2)])


@function("size cardinality array_size", 1)
def _size(call: Call) -> Value:
    items = keys_of(call[0]) if is_map(call[0].type) else call.of_kind(0, is_array)
    return typed(f"coalesce(len({items.sql}), {'NULL' if call.name == 'array_size' else -1})", INT)


@function("get element_at try_element_at", 2)
def _element(call: Call) -> Value:
    """`get` is also what brackets do."""
    if is_map(call[0].type):
        return Value(
            f"map_extract_value({call[0].sql}, {call.sql(1, call[0].type.key_type)})",
            call[0].type.item_type,
        )
    array, index = call.of_kind(0, is_array), call.sql(1, types.BIGINT)
    if call.name == "get":
        index = f"CASE WHEN {index} >= 0 THEN {index} + 1 END"
    else:
        index = f"CASE WHEN {index} = 0 THEN {failure('element_at counts from 1')} ELSE {index} END"
    return Value(f"list_extract({array.sql}, {index})", array.type.value_type)


@function("map_keys map_values", 1)
def _map_side(call: Call) -> Value:
    return (keys_of if call.name == "map_keys" else values_of)(call.of_kind(0, is_map))


@function("map_entries", 1)
def _map_entries(call: Call) -> Value:
    type = call.of_kind(0, is_map).type
    entry = pa.struct([("key", type.key_type), ("value", type.item_type)])
    return Value(f"map_entries({call[0].sql})", pa.list_(entry))


@function("map_contains_key", 2)
def _map_contains_key(call: Call) -> Value:
    return _array_contains(Call(call.name, [keys_of(call.of_kind(0, is_map)), call[1]]))


@function("array_contains", 2)
def _array_contains(call: Call) -> Value:
    array, item = (value.sql for value in _with_element(call))
    unknown = f"CASE WHEN list_position({array}, NULL) IS NULL THEN FALSE END"
    return Value(f"(list_contains({array}, {item}) OR {unknown})", BOOLEAN)


@function("array_position", 2)
def _array_position(call: Call) -> Value:
    array, item = (value.sql for value in _with_element(call))
    found = f"coalesce(list_position({array}, {item}), 0)"
    return typed(
        f"CASE WHEN {array} IS NOT NULL AND {item} IS NOT NULL THEN {found} END", types.BIGINT
    )


@function("array_append", 2)
def _array_append(call: Call) -> Value:
    array, item = _with_element(call)
    return Value(f"({array.sql} || [{item.sql}])", array.type)


@function("array_distinct", 1)
def _array_distinct(call: Call) -> Value:
    return Value(f"spark_distinct({call.of_kind(0, is_array).sql})", call[0].type)


@function("array_union array_intersect array_except", 2)
def _array_set(call: Call) -> Value:
    a, b = unified([call.of_kind(0, is_array), call.of_kind(1, is_array)])
    test = "IS NOT NULL" if call.name == "array_intersect" else "IS NULL"
    items = f"list_filter({a.sql}, lambda s: list_position({b.sql}, s) {test})"
    items = f"({a.sql} || {b.sql})" if call.name == "array_union" else items
    return Value(f"CASE WHEN {b.sql} IS NOT NULL THEN spark_distinct({items}) END", a.type)


@function("array_min array_max", 1)
def _array_extreme(call: Call) -> Value:
    array = call.of_kind(0, is_array)
    return Value(f"{call.name.replace('array', 'list')}({array.sql})", array.type.value_type)


@function("sort_array array_sort", 1, 2)
def _sort_array(call: Call) -> Value:
    ascends = call.constant(1, bool, True)
    nulls = "FIRST" if ascends and call.name == "sort_array" else "LAST"
    order = f"'{'ASC' if ascends else 'DESC'}', 'NULLS {nulls}'"
    return Value(f"list_sort({call.of_kind(0, is_array).sql}, {order})", call[0].type)


@function("array_join", 2, 3)
def _array_join(call: Call) -> Value:
    texts = cast(call.of_kind(0, is_array), pa.list_(STRING)).sql
    if len(call) == 3:
        texts = f"list_transform({texts}, lambda t: coalesce(t, {call.sql(2, STRING)}))"
    joined = f"coalesce(list_aggr({texts}, 'string_agg', {call.sql(1, STRING)}), '')"
    return Value(f"CASE WHEN {texts} IS NOT NULL THEN {joined} END", STRING)


@function("flatten", 1)
def _flatten(call: Call) -> Value:
    arrays = call.of_kind(0, lambda type: is_array(type) and is_array(type.value_type))
    sql = f"CASE WHEN list_position({arrays.sql}, NULL) IS NULL THEN flatten({arrays.sql}) END"
    return Value(sql, arrays.type.value_type)


@function("slice", 3)
def _slice(call: Call) -> Value:
    array, start, size = call.of_kind(0, is_array), call.sql(1, types.BIGINT), call.sql(2, INT)
    first = f"spark_start({start}, len({array.sql}))"
    problem = failure("slice counts from 1, and takes no negative length")
    end = (
        f"CASE WHEN {start} = 0 OR {size} < 0 THEN {problem} WHEN "
        f"{first} < 0 THEN 0 ELSE {first} + {size} END"
    )
    return Value(f"list_slice({array.sql}, greatest({first}, 0) + 1, {end})", array.type)


@function("sequence", 2, 3)
def _sequence(call: Call) -> Value:
    first, last, *step = unified([call.of_kind(i, types.is_integer) for i in range(len(call))])
    by = step[0].sql if step else f"if({first.sql} <= {last.sql}, 1, -1)"
    return typed(f"generate_series({first.sql}, {last.sql}, {by})", pa.list_(first.type))


@function("transform filter exists forall", 1)
def _with_lambda(call: Call) -> Value:
    if call.function is None:
        raise Refusal(f"{call.name} takes an array and a function such as x -> x + 1")
    array = call.of_kind(0, is_array)
    names, body = call.function([array.type.value_type, INT])
    applied = f"({array.sql}, lambda {', '.join(names)}: "
    if call.name == "transform":
        return Value(f"list_transform{applied}{body.sql})", pa.list_(body.type))
    if call.name == "filter":
        return Value(f"list_filter{applied}{condition(body)})", array.type)
    decisive = "TRUE" if call.name == "exists" else "FALSE"
    verdicts = Value(f"list_transform{applied}{condition(body)})", pa.list_(BOOLEAN))
    found = _array_contains(Call(call.name, [verdicts, Value(decisive, BOOLEAN)]))
    return Value(f"({found.sql} = {decisive})", BOOLEAN)
