"""Checks users' arguments and converts them to what the native module takes."""

import datetime
import numbers
import os
import re
import reprlib
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Literal, NoReturn, TypeAlias, Union

import pyarrow as pa

from parka import _native
from parka._errors import InvalidArgumentError
from parka._results import Commit, Savepoint, ServiceResult, TimelineEntry

if TYPE_CHECKING:
    import pyarrow.compute

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
Options: TypeAlias = Mapping[str, str | int | float | bool]
OperationName: TypeAlias = Literal[
    "upsert", "insert", "bulk_insert", "update", "delete", "overwrite", "overwrite_partitions"
]
Time: TypeAlias = str | Commit | TimelineEntry | Savepoint | ServiceResult | datetime.date
Size: TypeAlias = int | str
Filter: TypeAlias = Union[str, "pyarrow.compute.Expression"]

_INT64_MAX = 2**63 - 1
_BUCKETS = "hoodie.bucket.index.num.buckets"
# With one slash, as pathlib spells a URL, the engine refuses it.
_URL = re.compile(r"[^/]+://|(s3a?|s?webhdfs|hdfs|viewfs|gs|abfss?):/", re.IGNORECASE)
_SIZE = re.compile(r"(\d{1,19}(?:\.\d+)?) *(?:([KMGT])I?)?B?", re.ASCII | re.IGNORECASE)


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
    if os.path.isabs(result) or result.startswith("file:") or _URL.match(result):
        return result
    return os.path.join(os.getcwd(), result)


def options(value: object) -> dict[str, str]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        refuse("options", "a dict", value)
    return {text("an option's name", name): _option(name, item) for name, item in value.items()}


def with_buckets(given: object, buckets: object) -> dict[str, str]:
    """The options, with the one that `buckets=` is short for."""
    result = options(given)
    number = optional_count("buckets", buckets, 1)
    if number is not None and result.setdefault(_BUCKETS, str(number)).strip() != str(number):
        raise InvalidArgumentError(f"buckets={number} contradicts the option {_BUCKETS}; give one")
    return result


def _option(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Real):
        return str(value)
    if not isinstance(value, str):
        refuse(f"option {name}", "text, a number or a bool", value)
    return text(f"option {name}", value)


def count(name: str, value: object, least: int) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        refuse(name, f"a whole number from {least} up", value)
    return min(int(value), _INT64_MAX)


def optional_count(name: str, value: object, least: int) -> int | None:
    return None if value is None else count(name, value, least)


def optional_size(name: str, value: object) -> int | None:
    """Bytes, from a number or from text such as 512M, 1.5GB or 64MiB."""
    if not isinstance(value, str):
        return optional_count(name, value, 1)
    size = 0
    if match := _SIZE.fullmatch(value.strip()):
        number, unit = match.groups(" ")
        size = int(float(number) * 1024 ** " KMGT".index(unit.upper()))
    if size < 1:
        refuse(name, "a size above 0, such as '512M' or '2G'", value)
    return min(size, _INT64_MAX)


def version(name: str, value: object) -> int:
    if not isinstance(value, numbers.Integral) or int(value) not in (6, 8, 9):
        refuse(name, "6, 8 or 9", value)
    return int(value)


def time(name: str, value: object) -> str:
    if isinstance(value, Commit | TimelineEntry | Savepoint | ServiceResult):
        if value.instant is None:
            call = "write" if isinstance(value, Commit) else "service"
            raise InvalidArgumentError(
                f"{name} is a {call} that changed nothing: it has no instant"
            )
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


def operation(op: object) -> _native.Operation:
    return _native.Operation[choice("op", op, _native.Operation.__members__)]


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
    return _native.TableSpec(
        key=names("key", key),
        ordering=names("ordering", ordering),
        partition_by=names("partition_by", partition_by),
        type=None if type is None else types[choice("type", type, types)],
        table_version=None if table_version is None else version("table_version", table_version),
        index=optional_text("index", index),
    )


def selection(
    *, filter: object, columns: object = None, meta: object = False, limit: object = None
) -> _native.Selection:
    is_sql = filter is None or isinstance(filter, str)
    return _native.Selection(
        columns=None if columns is None else names("columns", columns),
        filter=optional_text("filter", filter) if is_sql else "",
        arrow_filter=b"" if is_sql else serialized(filter),
        meta=flag("meta", meta),
        limit=optional_count("limit", limit, 0),
    )


def serialized(expression: object) -> bytes:
    import pyarrow.compute as pc  # slow to import, and not needed for SQL text

    if not isinstance(expression, pc.Expression):
        refuse("a filter", "SQL text or a pyarrow expression", expression)
    try:
        # pyarrow pickles an expression as the output of arrow::compute::Serialize.
        return bytes(expression.__reduce__()[1][0])
    except pa.ArrowException as error:
        raise InvalidArgumentError(f"cannot use the filter {expression}: {error}") from error
