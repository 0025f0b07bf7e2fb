"""Functions of arrays, maps and structs."""

import pyarrow as pa

from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._casts import (
    cast,
    entries_of,
    field_of,
    keys_of,
    make_struct,
    transformed,
    unified,
    values_of,
)
from parka.sql._operators import sort_key
from parka.sql._statement import Refusal
from parka.sql._types import BOOLEAN, INT, STRING, is_array, is_map
from parka.sql._values import Interval, Value, failure, literal, typed
from parka.sql.functions._registry import MANY, Call, apply, function


def _with_element(call: Call) -> tuple[Value, Value]:
    type = types.common([call.of_kind(0, is_array).type.value_type, call[1].type])
    return cast(call[0], pa.list_(type)), cast(call[1], type)


def _has_no_null(array: Value) -> str:
    return f"list_position({array.sql}, NULL) IS NULL"


def _sorted(array: Value, order: str, nulls: str) -> Value:
    if not pa.types.is_nested(array.type.value_type):
        return Value(f"list_sort({array.sql}, '{order}', 'NULLS {nulls}')", array.type)
    test = "IS NULL" if (order == "ASC") == (nulls == "LAST") else "IS NOT NULL"
    keyed = transformed(
        array, lambda e: Value(f"{{'n': {e.sql} {test}, 'k': {sort_key(e)}, 'v': {e.sql}}}", e.type)
    )
    return Value(f"list_transform(list_sort({keyed.sql}, '{order}'), lambda s: s['v'])", array.type)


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
    if call[0].type == types.NULL:
        call.arguments = [cast(call[0], pa.list_(INT))]
    items = keys_of(call[0]) if is_map(call[0].type) else call.of_kind(0, is_array)
    return typed(f"coalesce(len({items.sql}), {'NULL' if call.name == 'array_size' else -1})", INT)


@function("get element_at try_element_at", 2)
def _element(call: Call) -> Value:
    """`get` is also what brackets do."""
    if is_map(call[0].type):
        whole, key, type = call[0], call[1], call[0].type
        if call.name != "get" and types.is_number(type.key_type) and types.is_number(key.type):
            whole = cast(whole, pa.map_(types.common([type.key_type, key.type]), type.item_type))
        sql = f"map_extract_value({whole.sql}, {call.sql(1, whole.type.key_type)})"
        return Value(sql, type.item_type)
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
    return entries_of(call.of_kind(0, is_map))


@function("map_from_entries", 1)
def _map_from_entries(call: Call) -> Value:
    entries = call.of_kind(
        0, lambda t: is_array(t) and types.is_struct(t.value_type) and len(t.value_type) == 2
    )
    keys = transformed(entries, lambda entry: field_of(entry, 0))
    made = apply("map_from_arrays", keys, transformed(entries, lambda entry: field_of(entry, 1)))
    return Value(f"CASE WHEN {_has_no_null(entries)} THEN {made.sql} END", made.type)


@function("map_concat", 1, MANY)
def _map_concat(call: Call) -> Value:
    """As in Spark, a repeated key is an error."""
    maps = unified([call.of_kind(i, is_map) for i in range(len(call))])
    keys, values = (apply("concat", *map(side, maps)) for side in (keys_of, values_of))
    return apply("map_from_arrays", keys, values)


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


@function("array_append array_prepend", 2)
def _array_append(call: Call) -> Value:
    array, item = _with_element(call)
    parts = [array.sql, f"[{item.sql}]"]
    return Value(f"({' || '.join(parts[:: 1 if call.name == 'array_append' else -1])})", array.type)


@function("array_remove", 2)
def _array_remove(call: Call) -> Value:
    array, item = _with_element(call)
    kept = f"list_filter({array.sql}, lambda r: r IS DISTINCT FROM {item.sql})"
    return Value(f"CASE WHEN {item.sql} IS NOT NULL THEN {kept} END", array.type)


@function("array_compact", 1)
def _array_compact(call: Call) -> Value:
    array = call.of_kind(0, is_array)
    return Value(f"list_filter({array.sql}, lambda r: r IS NOT NULL)", array.type)


@function("array_repeat", 2)
def _array_repeat(call: Call) -> Value:
    sql = f"list_transform(range({call.sql(1, INT)}), lambda r: {call[0].sql})"
    return Value(sql, pa.list_(call[0].type))


@function("arrays_overlap", 2)
def _arrays_overlap(call: Call) -> Value:
    a, b = unified([call.of_kind(0, is_array), call.of_kind(1, is_array)])
    is_sure = f"len({a.sql}) * len({b.sql}) = 0 OR ({_has_no_null(a)} AND {_has_no_null(b)})"
    return Value(f"(list_has_any({a.sql}, {b.sql}) OR CASE WHEN {is_sure} THEN FALSE END)", BOOLEAN)


@function("arrays_zip", 1, MANY)
def _arrays_zip(call: Call) -> Value:
    arrays = [call.of_kind(i, is_array) for i in range(len(call))]
    row = make_struct(
        [
            (name or str(i), Value(f"list_extract({array.sql}, z + 1)", array.type.value_type))
            for i, (name, array) in enumerate(zip(call.argument_names, arrays, strict=True))
        ]
    )
    longest = f"greatest({', '.join(f'len({array.sql})' for array in arrays)})"
    present = " AND ".join(f"{array.sql} IS NOT NULL" for array in arrays)
    rows = f"list_transform(range({longest}), lambda z: {row.sql})"
    return Value(f"CASE WHEN {present} THEN {rows} END", pa.list_(row.type))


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
    if pa.types.is_nested(array.type.value_type):
        ordered = _sorted(array, "ASC" if call.name == "array_min" else "DESC", "LAST")
        return apply("get", ordered, literal(0))
    return Value(f"{call.name.replace('array', 'list')}({array.sql})", array.type.value_type)


@function("sort_array array_sort", 1, 2)
def _sort_array(call: Call) -> Value:
    ascends = call.constant(1, bool, True)
    nulls = "FIRST" if ascends and call.name == "sort_array" else "LAST"
    return _sorted(call.of_kind(0, is_array), "ASC" if ascends else "DESC", nulls)


@function("array_join", 2, 3)
def _array_join(call: Call) -> Value:
    texts = cast(call.of_kind(0, is_array), pa.list_(STRING)).sql
    if len(call) == 3:
        filled = f"list_transform({texts}, lambda t: coalesce(t, {call.sql(2, STRING)}))"
        texts = f"CASE WHEN {call[2].sql} IS NOT NULL THEN {filled} END"
    return Value(f"spark_join({texts}, {call.sql(1, STRING)})", STRING)


@function("flatten", 1)
def _flatten(call: Call) -> Value:
    arrays = call.of_kind(0, lambda type: is_array(type) and is_array(type.value_type))
    sql = f"CASE WHEN {_has_no_null(arrays)} THEN flatten({arrays.sql}) END"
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
    if call[0].type == call[1].type == types.DATE:
        first, last = call[0], call[1]
        step = call.constant(2, Interval, Interval())
        if step.has_time or (len(call) == 3 and call[2] != literal(step)):
            raise Refusal("dates need a step such as interval 1 day", UnsupportedError)
        if len(call) == 2:
            return _dates(first, last, f"to_days(if({first.sql} <= {last.sql}, 1, -1))")
        return _dates(first, last, call[2].sql)
    first, last, *steps = unified([call.of_kind(i, types.is_integer) for i in range(len(call))])
    by = steps[0].sql if steps else f"if({first.sql} <= {last.sql}, 1, -1)"
    items = f"generate_series({first.sql}, {last.sql}, {by})"
    return typed(_unless_empty(items), pa.list_(first.type))


def _dates(first: Value, last: Value, step: str) -> Value:
    """Each is counted from the first, so that a short month does not hold back the later ones."""
    count = f"len(generate_series({first.sql}, {last.sql}, {step}))"
    dates = f"list_transform(range({count}), lambda n: {first.sql} + {step} * n)"
    within = f"d BETWEEN least({first.sql}, {last.sql}) AND greatest({first.sql}, {last.sql})"
    return typed(_unless_empty(f"list_filter({dates}, lambda d: {within})"), pa.list_(types.DATE))


def _unless_empty(items: str) -> str:
    problem = failure("the step of a sequence must lead from its start to its end")
    return f"list_transform([{items}], lambda s: CASE WHEN len(s) = 0 THEN {problem} ELSE s END)[1]"
