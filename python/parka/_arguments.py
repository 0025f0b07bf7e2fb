"""Checks users' arguments and converts them to what the native module takes."""

import datetime
import numbers
import os
import reprlib
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, NoReturn, TypeAlias, Union

import pyarrow as pa

from parka import _native
from parka._errors import InvalidArgumentError
from parka._results import Commit, TimelineEntry

if TYPE_CHECKING:
    import pyarrow.compute

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
Options: TypeAlias = Mapping[str, str | int | float | bool]
Time: TypeAlias = str | Commit | TimelineEntry | datetime.date
Filter: TypeAlias = Union[str, "pyarrow.compute.Expression"]

_INT64_MAX = 2**63 - 1


def refuse(name: str, expected: str, value: object) -> NoReturn:
    plain = value is None or isinstance(value, str | numbers.Number)
    shown = reprlib.repr(value) if plain else type(value).__name__
    raise InvalidArgumentError(f"{name} must be {expected}, not {shown}")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        refuse(name, "text", value)
    try:
        value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        refuse(name, "valid Unicode", value)
    return value


def optional_text(name: str, value: object) -> str:
    return "" if value is None else text(name, value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, int) and type(value).__name__ != "bool":  # NumPy has its own
        refuse(name, "True or False", value)
    return bool(value)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        refuse(name, "one of " + ", ".join(map(repr, choices)), value)
    return value


def names(name: str, value: object) -> list[str]:
    if value is None:
        return []
    if isinstance(value, str):
        return [text(name, value)]
    if not isinstance(value, Iterable) or isinstance(value, bytes):
        refuse(name, "a name or a list of names", value)
    return [text(f"each name in {name}", item) for item in value]


def path(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        refuse(name, "a path", value)
    result = text(name, os.fsdecode(value))
    if not result or "\0" in result:
        refuse(name, "a path", result)
    return os.path.expanduser(result)


def table_path(value: object) -> str:
    """Absolute, so that a handle outlives a change of working directory."""
    result = path("path", value)
    if os.path.isabs(result) or result.startswith("file:") or "://" in result:
        return result
    return os.path.join(os.getcwd(), result)


def options(value: object) -> dict[str, str]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        refuse("options", "a dict", value)
    return {text("an option's name", name): _option(name, item) for name, item in value.items()}


def _option(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Real):
        return str(value)
    if not isinstance(value, str):
        refuse(f"option {name}", "text, a number or a bool", value)
    return text(f"option {name}", value)


def time(name: str, value: object) -> str:
    if isinstance(value, Commit | TimelineEntry):
        if value.instant is None:
            raise InvalidArgumentError(f"{name} is a write that changed nothing: it has no instant")
        return value.instant
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="milliseconds")
    if isinstance(value, datetime.date):
        return value.isoformat()
    if not isinstance(value, str) or not value:
        refuse(name, "an instant as text, a Commit, a date or a datetime", value)
    return text(name, value)


def optional_time(name: str, value: object) -> str:
    return "" if value is None else time(name, value)


def schema_capsule(value: object) -> object:
    try:
        return pa.schema(value).__arrow_c_schema__()
    except (TypeError, ValueError, AttributeError, pa.ArrowException) as error:
        raise InvalidArgumentError(
            f"schema must be an Arrow schema or a dict of names and Arrow types: {error}"
        ) from error


def spec(
    *,
    key: object,
    ordering: object,
    partition_by: object,
    type: object,
    table_version: object,
    index: object,
) -> _native.TableSpec:
    types = _native.TableType.__members__
    if table_version is not None and not (
        isinstance(table_version, int) and table_version in (6, 8, 9)
    ):
        refuse("table_version", "6, 8 or 9", table_version)
    return _native.TableSpec(
        key=names("key", key),
        ordering=names("ordering", ordering),
        partition_by=names("partition_by", partition_by),
        type=None if type is None else types[choice("type", type, types)],
        table_version=table_version,
        index=optional_text("index", index),
    )


def selection(
    *, filter: object, columns: object = None, meta: object = False, limit: object = None
) -> _native.Selection:
    is_sql = filter is None or isinstance(filter, str)
    return _native.Selection(
        columns=None if columns is None else names("columns", columns),
        filter=optional_text("filter", filter) if is_sql else "",
        arrow_filter=b"" if is_sql else _serialized(filter),
        meta=flag("meta", meta),
        limit=None if limit is None else _limit(limit),
    )


def _limit(value: object) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < 0:
        refuse("limit", "a whole number from 0 up", value)
    return min(int(value), _INT64_MAX)


def _serialized(expression: object) -> bytes:
    import pyarrow.compute as pc  # slow to import, and not needed for SQL text

    if not isinstance(expression, pc.Expression):
        refuse("a filter", "SQL text or a pyarrow expression", expression)
    try:
        # pyarrow pickles an expression as the output of arrow::compute::Serialize.
        return bytes(expression.__reduce__()[1][0])
    except pa.ArrowException as error:
        raise InvalidArgumentError(f"cannot use the filter {expression}: {error}") from error
