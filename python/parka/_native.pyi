"""The C++ API in include/parka, as python/native binds it. `object` stands for a capsule."""

from enum import Enum

def version() -> str: ...
def write(
    path: str, operation: Operation, source: Source, spec: TableSpec, options: WriteOptions, /
) -> Commit: ...

class Operation(Enum):
    upsert = ...
    insert = ...
    bulk_insert = ...
    delete = ...
    overwrite = ...
    overwrite_partitions = ...

class TableType(Enum):
    cow = ...
    mor = ...

class TableSpec:
    key: list[str]
    ordering: list[str]
    partition_by: list[str]
    type: TableType | None
    table_version: int | None
    index: str
    def __init__(
        self,
        key: list[str],
        ordering: list[str],
        partition_by: list[str],
        type: TableType | None,
        table_version: int | None,
        index: str,
    ) -> None: ...

class Selection:
    def __init__(
        self,
        columns: list[str] | None,
        filter: str,
        arrow_filter: bytes,
        meta: bool,
        limit: int | None,
    ) -> None: ...

class ScanOptions:
    def __init__(self, selection: Selection, as_of: str, read_optimized: bool) -> None: ...

class ChangesOptions:
    def __init__(self, selection: Selection, since: str, until: str) -> None: ...

class WriteOptions:
    def __init__(self, sort_by: list[str], options: dict[str, str]) -> None: ...

class FileOptions:
    def __init__(
        self, format: str, delimiter: str, encoding: str, date_order: str, decimal_mark: str
    ) -> None: ...

class Source:
    @staticmethod
    def from_stream(stream: object, /) -> Source: ...
    @staticmethod
    def from_files(paths: list[str], options: FileOptions, /) -> Source: ...

class Commit:
    instant: str
    inserted: int
    updated: int
    deleted: int
    skipped: int
    files_written: int
    bytes_written: int

class TimelineEntry:
    instant: str
    completed: str
    action: str
    state: str
    operation: str
    inserted: int
    updated: int
    deleted: int
    files_written: int
    bytes_written: int

class FileEntry:
    partition: str
    file_id: str
    kind: str
    path: str
    instant: str
    size_bytes: int

class TableInfo:
    name: str
    path: str
    spec: TableSpec
    merge_mode: str
    latest_instant: str
    commits: int
    pending: int
    partitions: int
    file_groups: int
    base_files: int
    base_bytes: int
    log_files: int
    log_bytes: int
    write_refusal: str
    properties: dict[str, str]

class ScanStats:
    file_groups_read: int
    row_groups_read: int
    row_groups_skipped: int
    log_files_read: int

class Reader:
    def next(self) -> object | None: ...

class Scan:
    def __arrow_c_schema__(self) -> object: ...
    def stream(self) -> object: ...
    def read(self) -> Reader: ...
    def stats(self) -> ScanStats: ...
    def position(self) -> str: ...

class Table:
    @staticmethod
    def open(path: str, options: dict[str, str], /) -> Table: ...
    @staticmethod
    def create(path: str, schema: object, spec: TableSpec, options: dict[str, str], /) -> Table: ...
    def __arrow_c_schema__(self) -> object: ...
    def write(self, operation: Operation, source: Source, options: WriteOptions, /) -> Commit: ...
    def delete_where(self, where: Selection, /) -> Commit: ...
    def drop_partitions(self, partitions: list[str], /) -> Commit: ...
    def read(self, options: ScanOptions, /) -> Scan: ...
    def changes(self, options: ChangesOptions, /) -> Scan: ...
    def get(self, keys: list[str], options: ScanOptions, /) -> Scan: ...
    def get_rows(self, keys: Source, options: ScanOptions, /) -> Scan: ...
    def spec(self) -> TableSpec: ...
    def info(self) -> TableInfo: ...
    def timeline(self) -> list[TimelineEntry]: ...
    def files(self, as_of: str, /) -> list[FileEntry]: ...
