"""The C++ API in include/parka, as python/native binds it. `object` stands for a capsule."""

from collections.abc import Callable
from enum import Enum

def version() -> str: ...
def read_options_file(path: str, /) -> dict[str, str]: ...
def write(
    path: str,
    operation: Operation,
    source: Source,
    spec: TableSpec,
    options: WriteOptions,
    on_commit: Callable[[CommitEvent], object] | None = None,
) -> Commit: ...
def stream(
    path: str,
    options: StreamOptions,
    on_batch: Callable[[StreamBatch], object],
    stop: Callable[[], object] | None,
    on_commit: Callable[[CommitEvent], object] | None,
) -> StreamBatch: ...
def write_on(
    run: Callable[[list[bytes]], list[bytes]],
    parallelism: int,
    path: str,
    operation: Operation,
    schema: object,
    run_on_input: Callable[[bytes], list[bytes]],
    spec: TableSpec,
    options: WriteOptions,
    on_commit: Callable[[CommitEvent], object] | None,
) -> Commit: ...
def running_on(
    table: Table, run: Callable[[list[bytes]], list[bytes]], parallelism: int, /
) -> Table: ...
def run_task(task: bytes, options: dict[str, str], /) -> bytes: ...
def run_input_task(task: bytes, piece: int, rows: Source, options: dict[str, str], /) -> bytes: ...
def save_scan(scan: Scan, /) -> bytes: ...
def load_scan(saved: bytes, options: dict[str, str], /) -> Scan: ...
def read_parquet_range(
    path: str,
    file_size: int,
    start: int,
    length: int,
    columns: list[str],
    options: dict[str, str],
    /,
) -> object: ...
def stage_rows(path: str, rows: Source, options: dict[str, str], owner: str, /) -> str: ...
def list_staged(path: str, owner: str, options: dict[str, str], /) -> list[str]: ...
def staged_source(path: str, names: list[str], options: dict[str, str], /) -> Source: ...
def discard_staged(path: str, names: list[str], options: dict[str, str], /) -> None: ...

class Operation(Enum):
    upsert = ...
    insert = ...
    bulk_insert = ...
    delete = ...
    overwrite = ...
    overwrite_partitions = ...
    update = ...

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
    def __init__(self, selection: Selection, since: str, until: str, cdc: bool) -> None: ...

class WriteOptions:
    def __init__(
        self, sort_by: list[str], options: dict[str, str], checkpoint: Checkpoint | None = None
    ) -> None: ...

class Checkpoint:
    names: list[str]
    values: dict[str, str]
    instant: str
    def __init__(self, names: list[str], values: dict[str, str], instant: str) -> None: ...

class CommitEvent:
    instant: str
    action: str
    table_name: str
    base_path: str
    message: str

class StreamOptions:
    source: str
    operation: Operation
    spec: TableSpec
    files: FileOptions
    options: dict[str, str]
    continuous: bool
    start: str
    checkpoint: str
    source_table: str
    column: str
    schema_file: str
    registry: str
    debezium: bool
    transform: str
    error_table: str
    batch_rows: int | None
    batch_bytes: int | None
    batch_seconds: float | None
    interval_seconds: float
    batches_max: int | None

class StreamBatch:
    commit: Commit
    batches: int
    records: int
    rejected: int
    position: str
    lag: int | None
    commit_seconds: float

class FileOptions:
    def __init__(
        self, format: str, delimiter: str, encoding: str, date_order: str, decimal_mark: str
    ) -> None: ...

class ServiceMode(Enum):
    run = ...
    schedule = ...
    execute = ...

class Curve(Enum):
    linear = ...
    zorder = ...
    hilbert = ...

class RunOptions:
    def __init__(self, dry_run: bool, options: dict[str, str]) -> None: ...

class CompactOptions:
    def __init__(
        self,
        mode: ServiceMode,
        instant: str,
        io_budget_bytes: int | None,
        logs_only: bool,
        dry_run: bool,
        options: dict[str, str],
    ) -> None: ...

class ClusterOptions:
    def __init__(
        self,
        mode: ServiceMode,
        instant: str,
        order_by: list[str],
        curve: Curve | None,
        partitions: list[str],
        target_file_bytes: int | None,
        dry_run: bool,
        options: dict[str, str],
    ) -> None: ...

class CleanOptions:
    def __init__(
        self,
        keep_commits: int | None,
        keep_versions: int | None,
        keep_hours: int | None,
        dry_run: bool,
        options: dict[str, str],
    ) -> None: ...

class ArchiveOptions:
    def __init__(
        self, keep_commits: int | None, dry_run: bool, options: dict[str, str]
    ) -> None: ...

class ExportOptions:
    def __init__(self, as_of: str, options: dict[str, str]) -> None: ...

class IndexSpec:
    def __init__(
        self, type: str, columns: list[str], name: str, partitioned: bool, options: dict[str, str]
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

class ServiceResult:
    service: str
    state: str
    instant: str
    instants: list[str]
    file_groups: int
    bytes_read: int
    files_written: int
    bytes_written: int
    deleted_files: list[str]
    bytes_deleted: int

class Savepoint:
    instant: str
    comment: str
    created_ms: int

class ExportResult:
    instant: str
    rows: int
    files_written: int
    bytes_written: int

class IndexedFile:
    partition: str
    name: str
    indexed_bytes: int
    stored_bytes: int

class IndexInfo:
    name: str
    type: str
    columns: list[str]
    partitioned: bool
    state: str
    size_bytes: int

class Finding:
    severity: str
    kind: str
    path: str
    message: str
    command: str
    repairable: bool

class VerifyReport:
    findings: list[Finding]
    files_checked: int
    rows_checked: int

class EngineSupport:
    engine: str
    access: str
    detail: str

class TableHealth:
    findings: list[Finding]
    engines: list[EngineSupport]
    oldest_instant: str

class Reader:
    def next(self) -> object | None: ...

class Scan:
    def __arrow_c_schema__(self) -> object: ...
    def stream(self) -> object: ...
    def read(self) -> Reader: ...
    def stats(self) -> ScanStats: ...
    def position(self) -> str: ...
    def splits(self) -> list[ScanSplit]: ...

class ScanSplit:
    partition: str
    file_id: str
    bucket: int | None
    def scan(self) -> Scan: ...

class ColumnChange:
    @staticmethod
    def add(
        column: list[str], type: object, comment: str, first: bool, after: str, /
    ) -> ColumnChange: ...
    @staticmethod
    def drop(column: list[str], /) -> ColumnChange: ...
    @staticmethod
    def rename(column: list[str], name: str, /) -> ColumnChange: ...
    @staticmethod
    def move(column: list[str], first: bool, after: str, /) -> ColumnChange: ...
    @staticmethod
    def retype(column: list[str], type: object, /) -> ColumnChange: ...
    @staticmethod
    def set_nullable(column: list[str], nullable: bool, /) -> ColumnChange: ...
    @staticmethod
    def comment(column: list[str], comment: str, /) -> ColumnChange: ...

class Table:
    @staticmethod
    def open(
        path: str, options: dict[str, str], on_commit: Callable[[CommitEvent], object] | None = None
    ) -> Table: ...
    @staticmethod
    def create(path: str, schema: object, spec: TableSpec, options: dict[str, str], /) -> Table: ...
    @staticmethod
    def bootstrap(path: str, source: str, spec: TableSpec, options: dict[str, str], /) -> Table: ...
    def __arrow_c_schema__(self) -> object: ...
    def find_checkpoint(self, names: list[str], /) -> Checkpoint: ...
    def write(self, operation: Operation, source: Source, options: WriteOptions, /) -> Commit: ...
    def transact(
        self,
        operation: Operation,
        evaluate: Callable[[], Source],
        partitions: Callable[[], list[str]] | None,
        options: dict[str, str],
    ) -> Commit: ...
    def delete_where(self, where: Selection, /) -> Commit: ...
    def drop_partitions(self, partitions: list[str], /) -> Commit: ...
    def read(self, options: ScanOptions, /) -> Scan: ...
    def changes(self, options: ChangesOptions, /) -> Scan: ...
    def get(self, keys: list[str], options: ScanOptions, /) -> Scan: ...
    def get_rows(self, keys: Source, options: ScanOptions, /) -> Scan: ...
    def spec(self) -> TableSpec: ...
    def info(self) -> TableInfo: ...
    def timeline(self, archived: bool, /) -> list[TimelineEntry]: ...
    def describe_instant(self, instant: str, /) -> str: ...
    def files(self, as_of: str, /) -> list[FileEntry]: ...
    def alter(self, changes: list[ColumnChange], options: dict[str, str], /) -> Commit: ...
    def rename(self, name: str, /) -> None: ...
    def set_properties(self, values: dict[str, str], unset: list[str], /) -> None: ...
    def properties(self) -> dict[str, str]: ...
    def compact(self, options: CompactOptions, /) -> ServiceResult: ...
    def cluster(self, options: ClusterOptions, /) -> ServiceResult: ...
    def clean(self, options: CleanOptions, /) -> ServiceResult: ...
    def archive(self, options: ArchiveOptions, /) -> ServiceResult: ...
    def maintain(self, options: RunOptions, /) -> list[ServiceResult]: ...
    def create_savepoint(self, instant: str, comment: str, /) -> Savepoint: ...
    def savepoints(self) -> list[Savepoint]: ...
    def delete_savepoint(self, instant: str, /) -> None: ...
    def restore(self, instant: str, options: RunOptions, /) -> ServiceResult: ...
    def rollback(self, instant: str, options: RunOptions, /) -> ServiceResult: ...
    def upgrade(self, version: int, options: RunOptions, /) -> ServiceResult: ...
    def downgrade(self, version: int, options: RunOptions, /) -> ServiceResult: ...
    def export(self, folder: str, options: ExportOptions, /) -> ExportResult: ...
    def create_index(self, spec: IndexSpec, /) -> IndexInfo: ...
    def drop_index(self, name: str, /) -> list[str]: ...
    def indexes(self) -> list[IndexInfo]: ...
    def indexed_files(self) -> list[IndexedFile]: ...
    def verify_indexes(self) -> VerifyReport: ...
    def health(self) -> TableHealth: ...
    def verify(self) -> VerifyReport: ...
    def repair(self, options: RunOptions, /) -> ServiceResult: ...
    def report(self) -> str: ...
