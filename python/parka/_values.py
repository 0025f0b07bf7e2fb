"""Turns Python values into Arrow arrays, losing nothing that pyarrow's inference would."""

import datetime
import decimal
import itertools
import numbers
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import pyarrow as pa

# Gives the type that the table has for some values, or None. Called only when needed.
TypeGetter: TypeAlias = Callable[[], pa.DataType | None]

_DECIMAL_DIGITS = 38
_NESTING_MAX = 64
_PLAIN = {type(None), bool, int, str, bytes}


def to_array(values: Any, stored: TypeGetter = lambda: None, *, from_pandas: bool = False) -> Any:
    """With `from_pandas`, NaN is null even in a floating-point column."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    dtype = getattr(values, "dtype", None)
    if dtype is not None and str(dtype) != "object":
        nan_is_null = from_pandas or (str(dtype).startswith("float") and _refuses_nan(stored()))
        return pa.array(values, from_pandas=nan_is_null or None)

    values = _clean(list(values), stored, 0)
    first = next((value for value in values if value is not None), None)
    if (isinstance(first, Mapping) or _is_list(first)) and _holds_map(stored()):
        return pa.array(values, _infer_with_maps(values, stored()), from_pandas=from_pandas)
    array = pa.array(values, from_pandas=from_pandas)
    roomy = _with_full_precision(array.type)
    return array if roomy == array.type else array.cast(roomy)


def field_type(fields: Iterable[pa.Field] | None, name: object) -> pa.DataType | None:
    """The type of the field that the engine will match with `name`."""
    types = {field.name: field.type for field in fields or []}
    if name in types:
        return types[name]
    key = _name_key(str(name))
    return next((type for other, type in types.items() if _name_key(other) == key), None)


def _name_key(name: str) -> str:
    """As NameKey in src/table/column_names.h."""

    def spell(match: re.Match[str]) -> str:
        if match[0].isascii() or match[0].isspace():
            return "_"
        code = ord(match[0])
        return f"_u{code:08x}" if code > 0xFFFF else f"_u{code:04x}"

    key = re.sub("[^0-9A-Za-z]", spell, name.strip()).lower()
    return "_" + key if key[:1].isdigit() else key


def _clean(values: list[Any], stored: TypeGetter, depth: int) -> list[Any]:
    """`values` with None for each mark of a missing one. Refuses what would be cut short."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= _PLAIN:
        return values
    if depth > _NESTING_MAX:
        raise ValueError(f"it is nested more than {_NESTING_MAX} levels deep")

    pandas = sys.modules.get("pandas")
    marks = {type(pandas.NA), type(pandas.NaT)} if pandas is not None else set()
    may_be_nan = {kind for kind in kinds if issubclass(kind, numbers.Real | decimal.Decimal)}
    if any(value != value for value in values if type(value) in may_be_nan):
        only_reals = all(issubclass(kind, numbers.Real) for kind in kinds - marks)
        if not only_reals or _refuses_nan(stored()):
            values = [None if type(v) in may_be_nan and v != v else v for v in values]
    if kinds & marks:
        values = [None if type(value) in marks else value for value in values]

    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, datetime.date | datetime.time) for kind in kinds):
        _check_times(values)
    elif kinds and all(issubclass(kind, Mapping) for kind in kinds):
        return _clean_dicts(values, stored(), depth + 1)
    elif kinds and all(_is_list(value) for value in values if value is not None):
        return _clean_lists(values, stored(), depth + 1)
    return values


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | set) or getattr(value, "ndim", 0) == 1


def _clean_lists(values: list[Any], stored: pa.DataType | None, depth: int) -> list[Any]:
    if stored is not None and pa.types.is_map(stored):
        return _clean_dicts([None if v is None else dict(v) for v in values], stored, depth)
    element = getattr(stored, "value_type", None)
    flat = [item for value in values if value is not None for item in value]
    cleaned = _clean(flat, lambda: element, depth)
    if cleaned is flat:
        return values
    items = iter(cleaned)
    return [None if v is None else list(itertools.islice(items, len(v))) for v in values]


def _clean_dicts(values: list[Any], stored: pa.DataType | None, depth: int) -> list[Any]:
    is_map = stored is not None and pa.types.is_map(stored)
    fields = stored if stored is not None and pa.types.is_struct(stored) else None
    # A map's values are one column, and each field of a struct is another.
    columns: dict[object, list[Any]] = {}
    for value in values:
        for name, item in (value or {}).items():
            columns.setdefault(None if is_map else name, []).append(item)

    def clean(name: object, column: list[Any]) -> list[Any]:
        item_type = getattr(stored, "item_type", None)
        return _clean(column, lambda: item_type if is_map else field_type(fields, name), depth)

    items = {name: iter(clean(name, column)) for name, column in columns.items()}
    return [
        None if value is None else {name: next(items[None if is_map else name]) for name in value}
        for value in values
    ]


def _check_times(values: list[Any]) -> None:
    """Inference would make them all like the first, dropping times of day, zones or digits."""
    kinds = {_kind_of_time(value) for value in values if value is not None}
    if len(kinds) > 1:
        raise ValueError(f"it mixes {' and '.join(sorted(kinds))}")


def _kind_of_time(value: object) -> str:
    if isinstance(value, datetime.datetime):
        if getattr(value, "nanosecond", 0):
            raise ValueError(f"{value} is finer than the microseconds that Hudi keeps; round it")
        return "naive datetimes" if value.tzinfo is None else "zoned datetimes"
    if isinstance(value, datetime.time):
        if value.tzinfo is not None:
            raise ValueError(f"{value} has a zone, which Hudi's times of day cannot keep")
        return "times of day"
    return "dates" if isinstance(value, datetime.date) else "other values"


def _refuses_nan(stored: pa.DataType | None) -> bool:
    return stored is not None and not pa.types.is_floating(stored)


def _holds_map(type: pa.DataType | None) -> bool:
    if type is None:
        return False
    children = (type.field(i).type for i in range(type.num_fields))
    return pa.types.is_map(type) or any(map(_holds_map, children))


def _infer_with_maps(values: list[Any], stored: Any) -> pa.DataType:
    """Inference takes every dict for a struct; only the table can say that it is a map.

    The rest is inferred, because pyarrow would drop what the table's own type has no room for.
    """
    present = [value for value in values if value is not None]
    if not present or not _holds_map(stored):
        return _with_full_precision(pa.array(present).type)
    if pa.types.is_map(stored):
        items = [item for value in present for item in dict(value).values()]
        return pa.map_(pa.string(), _infer_with_maps(items, stored.item_type))
    if pa.types.is_list(stored):
        items = [item for value in present for item in value]
        return pa.list_(_infer_with_maps(items, stored.value_type))
    names = {name: None for value in present for name in value}
    columns = {name: [value.get(name) for value in present] for name in names}
    return pa.struct({n: _infer_with_maps(c, field_type(stored, n)) for n, c in columns.items()})


def _with_full_precision(type: pa.DataType) -> pa.DataType:
    """Inference leaves a decimal no room for larger values, and a table's never widens."""
    if pa.types.is_decimal128(type):
        return pa.decimal128(_DECIMAL_DIGITS, max(type.scale, 0))
    if pa.types.is_list(type):
        return pa.list_(_with_full_precision(type.value_type))
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_with_full_precision(field.type)) for field in type])
    return type
