"""What calls return, as plain immutable values."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from parka import _native


@dataclass(frozen=True)
class Commit:
    """The outcome of a write."""

    instant: str | None
    """None if the write changed nothing, and so made no commit."""
    inserted: int
    updated: int
    deleted: int
    skipped: int
    """Rows with no effect: outranked by another row, or deletes of keys that are not there."""
    files_written: int
    bytes_written: int


@dataclass(frozen=True)
class TimelineEntry:
    """One action on the active timeline. `operation` and the counts are for completed writes."""

    instant: str
    completed: str | None
    """None while pending, and in table version 6."""
    action: str
    state: Literal["requested", "inflight", "completed"]
    operation: str | None
    inserted: int
    updated: int
    deleted: int
    files_written: int
    bytes_written: int


@dataclass(frozen=True)
class FileEntry:
    """One file of a snapshot."""

    partition: str
    file_id: str
    kind: Literal["base", "log"]
    path: str
    """Relative to the table."""
    instant: str
    size_bytes: int


@dataclass(frozen=True)
class TableInfo:
    """A table's settings, and the size of its latest snapshot."""

    name: str
    path: str
    type: Literal["cow", "mor"]
    table_version: int
    key: list[str]
    ordering: list[str]
    partition_by: list[str]
    index: str
    merge_mode: str
    latest_instant: str | None
    commits: int
    """Completed writes on the active timeline."""
    pending: int
    partitions: int
    file_groups: int
    base_files: int
    base_bytes: int
    log_files: int
    log_bytes: int
    write_refusal: str | None
    """Why Parka cannot write to this table; None if it can."""
    properties: dict[str, str] = dataclasses.field(repr=False)
    """The contents of hoodie.properties."""


@dataclass(frozen=True)
class ScanStats:
    """How much of the table one read of a scan has touched so far."""

    file_groups_read: int
    row_groups_read: int
    row_groups_skipped: int
    log_files_read: int


_Result = TypeVar("_Result", Commit, TimelineEntry, FileEntry, TableInfo, ScanStats)


def from_native(result_type: type[_Result], native: object, **values: Any) -> _Result:
    """Takes the fields that `values` lacks from `native`. An optional "" becomes None."""
    for field in dataclasses.fields(result_type):
        if field.name not in values:
            value = getattr(native, field.name)
            values[field.name] = None if value == "" and field.type == str | None else value
    return result_type(**values)


def info_from_native(info: _native.TableInfo) -> TableInfo:
    spec = info.spec
    return from_native(
        TableInfo,
        info,
        type="mor" if spec.type == _native.TableType.mor else "cow",
        table_version=spec.table_version,
        key=spec.key,
        ordering=spec.ordering,
        partition_by=spec.partition_by,
        index=spec.index,
    )
