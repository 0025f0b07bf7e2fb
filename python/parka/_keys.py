"""The forms that `Table.get` takes its keys in."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from parka import _arguments as arguments
from parka._data import converting
from parka._errors import InvalidArgumentError
from parka._values import to_array


def normalize(keys: Any, key_columns: list[str]) -> list[str] | pa.Table:
    """Gives record keys as text, or else a table of the key columns."""
    if hasattr(keys, "__arrow_c_stream__") or hasattr(keys, "__arrow_c_array__"):
        return _from_arrow(keys, key_columns)
    with converting("the keys"):
        values = [keys] if _is_one_key(keys, key_columns) else list(keys)
    if all(isinstance(value, str) for value in values):
        return [arguments.text("a key", value) for value in values]
    _require_columns(key_columns)
    rows = [_key_values(value, key_columns) for value in values]
    with converting("the keys"):
        columns = [to_array(column) for column in zip(*rows, strict=True)]
    return _table(dict(zip(key_columns, columns, strict=True)))


def _is_one_key(keys: object, key_columns: list[str]) -> bool:
    if isinstance(keys, tuple) and len(key_columns) > 1 and keys:
        return not isinstance(keys[0], tuple | list | Mapping)
    return isinstance(keys, str | bytes | Mapping) or not isinstance(keys, Iterable)


def _key_values(key: object, key_columns: list[str]) -> list[object]:
    if isinstance(key, Mapping):
        values = [key.get(column) for column in key_columns]
    else:
        values = list(key) if isinstance(key, tuple | list) else [key]
    missing = isinstance(key, Mapping) and any(column not in key for column in key_columns)
    if missing or len(values) != len(key_columns):
        raise InvalidArgumentError(
            f"the key {key!r} must have one value for each of: {', '.join(key_columns)}"
        )
    return values


def _require_columns(key_columns: list[str]) -> None:
    if not key_columns:
        raise InvalidArgumentError(
            "this table's keys are generated; give values of _hoodie_record_key, as text"
        )


def _from_arrow(keys: Any, key_columns: list[str]) -> Any:
    if hasattr(keys, "columns") or hasattr(keys, "schema"):
        return keys
    with converting("the keys"):
        values = pa.chunked_array(keys) if hasattr(keys, "__arrow_c_stream__") else pa.array(keys)
    if pa.types.is_struct(values.type):
        return pa.Table.from_struct_array(values)
    if len(key_columns) == 1:
        return _table({key_columns[0]: values})
    return normalize(values.to_pylist(), key_columns)


def _table(columns: dict[str, Any]) -> pa.Table:
    """A key named `a.b` is the field b of the struct column a."""
    top: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    for name, values in columns.items():
        parent, dot, child = name.partition(".")
        if dot:
            nested.setdefault(parent, {})[child] = values
        else:
            top[name] = values
    return pa.table(top | {name: _table(inner).to_struct_array() for name, inner in nested.items()})
