"""Running a table's work on other machines. `parka.spark` and `parka.ray` are built on this.

The driver plans and commits, and workers scan and write. Tasks, results and saved scans are bytes,
for the same release of Parka, and hold no credentials: each worker is given its own `options`. A
task may run any number of times, at once too.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa

from parka import _arguments as arguments
from parka import _callbacks, _data, _native
from parka._arguments import Names, Options, Path
from parka._callbacks import OnCommit
from parka._data import Data
from parka._errors import IoError, TableNotFoundError
from parka._results import Commit, from_native
from parka._scan import Scan
from parka._table import Table

__all__ = [
    "Checkpoint",
    "ParquetRange",
    "Runner",
    "discard_staged",
    "find_checkpoint",
    "list_staged",
    "load_scan",
    "read_parquet_range",
    "run_input_task",
    "run_task",
    "running_on",
    "save_scan",
    "stage",
    "write",
    "write_staged",
]

# A scheduler gives a task one core, and runs many on a machine.
_OF_A_TASK = {"parka.threads": "1", "parka.memory": "512M"}

_Argument = TypeVar("_Argument")


@dataclass(frozen=True)
class Runner:
    """A scheduler."""

    run: Callable[[list[bytes]], Sequence[bytes]]
    """Gives one result of `run_task` for each task, in order."""
    parallelism: int
    """How many tasks can run at once."""


@dataclass(frozen=True)
class Checkpoint:
    """How far a feed has been written, kept in the same commit as its rows.

    Find it, replace `values`, and pass it to the next write. That commits even if no row changes,
    and raises ConflictError if another write has moved the checkpoint meanwhile.
    """

    names: list[str]
    """A commit that has a value under any of them holds it."""
    values: dict[str, str]
    instant: str | None
    """Of the commit that it was found in."""


@dataclass(frozen=True)
class ParquetRange:
    """The row groups whose middle lies in these bytes, which is how Hadoop shares a file out."""

    path: Path
    file_size: int
    """When it was listed. A file of another size is refused."""
    start: int
    length: int


def find_checkpoint(path: Path, names: Names, options: Options | None = None) -> Checkpoint:
    """The latest, even if it has been archived. It has no values if there is none, or no table."""
    wanted = arguments.names("names", names)
    try:
        return from_native(Checkpoint, Table(path, options)._native.find_checkpoint(wanted))
    except TableNotFoundError:
        return Checkpoint(wanted, {}, None)


def write(
    runner: Runner,
    path: Path,
    schema: Any,
    run_on_input: Callable[[bytes], Sequence[bytes]],
    op: str = "upsert",
    *,
    on_commit: OnCommit | None = None,
    **how: Any,
) -> Commit:
    """Like `parka.write`, with its keywords and `checkpoint`, for rows that lie on the workers.

    `run_on_input(task)` gives one result of `run_input_task` for each piece of them. It may be
    called again after a conflict. The services that are due afterwards use `runner` too.
    """
    operation, spec, options = _write_arguments(op, **how)
    failures = _Failures()
    with failures.as_cause():
        commit = _native.write_on(
            failures.watch(runner.run),
            runner.parallelism,
            arguments.table_path(path),
            operation,
            arguments.schema_capsule(schema),
            failures.watch(run_on_input),
            spec,
            options,
            _callbacks.for_native(on_commit),
        )
    return from_native(Commit, commit)


def running_on(runner: Runner, path: Path, options: Options | None = None) -> Table:
    """A handle whose compactions, clusterings and index builds use `runner`."""
    return _TableOnWorkers(runner, path, options)


def run_task(task: bytes, options: Options | None = None) -> bytes:
    """On a worker. It raises only what another attempt may not meet; the driver raises the rest."""
    return _native.run_task(bytes(task), _of_a_task(options))


def run_input_task(task: bytes, piece: int, data: Data, options: Options | None = None) -> bytes:
    """The same for one piece of the input. Of two rows that tie, that of the later piece wins."""
    with _data.opened(data, lambda: None) as rows:
        return _native.run_input_task(bytes(task), piece, rows, _of_a_task(options))


def read_parquet_range(
    part: ParquetRange, columns: Names, options: Options | None = None
) -> pa.RecordBatchReader:
    """For a worker whose piece is part of a file.

    The columns have their stored types, and the schema's metadata is the footer's.
    """
    if not isinstance(part, ParquetRange):
        arguments.refuse("part", "a ParquetRange", part)
    names, store = arguments.names("columns", columns), arguments.options(options)
    path = arguments.path("the file", part.path)
    size, start, length = (
        arguments.count(name, getattr(part, name), 0) for name in ("file_size", "start", "length")
    )
    rows = _native.read_parquet_range(path, size, start, length, names, store)
    return pa.RecordBatchReader._import_from_c_capsule(rows)


def save_scan(scan: Scan) -> bytes:
    """A scan, or that of one of its splits, with its snapshot. Not for a lookup by key."""
    return _native.save_scan(scan._native)


def load_scan(saved: bytes, options: Options | None = None) -> Scan:
    return Scan(_native.load_scan(bytes(saved), _of_a_task(options)))


def stage(path: Path, data: Data, options: Options | None = None, *, owner: str = "") -> str:
    """Keeps rows in the table's staging folder, for `write_staged`, and returns their name.

    The table need not exist. What is not discarded goes after a week.
    """
    with _data.opened(data, lambda: None) as rows:
        location = arguments.table_path(path)
        return _native.stage_rows(location, rows, arguments.options(options), owner)


def list_staged(path: Path, owner: str, options: Options | None = None) -> list[str]:
    """What was staged with this `owner`, also by a worker that died before it could tell."""
    return _native.list_staged(arguments.table_path(path), owner, arguments.options(options))


def write_staged(path: Path, names: Names, op: str = "upsert", **how: Any) -> Commit:
    """Like `write`, on this machine alone, for at least one name. It does not discard them."""
    operation, spec, options = _write_arguments(op, **how)
    location = arguments.table_path(path)
    rows = _native.staged_source(
        location, arguments.names("names", names), arguments.options(how.get("options"))
    )
    return from_native(Commit, _native.write(location, operation, rows, spec, options))


def discard_staged(path: Path, names: Names, options: Options | None = None) -> None:
    _native.discard_staged(
        arguments.table_path(path), arguments.names("names", names), arguments.options(options)
    )


def _of_a_task(options: Options | None) -> dict[str, str]:
    return _OF_A_TASK | arguments.options(options)


def _write_arguments(
    op: str,
    *,
    key: Names | None = None,
    ordering: Names | None = None,
    partition_by: Names | None = None,
    type: str | None = None,
    table_version: int | None = None,
    index: str | None = None,
    buckets: int | None = None,
    sort_by: Names | None = None,
    options: Options | None = None,
    checkpoint: Checkpoint | None = None,
) -> tuple[_native.Operation, _native.TableSpec, _native.WriteOptions]:
    spec = arguments.spec(
        key=key,
        ordering=ordering,
        partition_by=partition_by,
        type=type,
        table_version=table_version,
        index=index,
    )
    how = _native.WriteOptions(
        arguments.names("sort_by", sort_by),
        arguments.with_buckets(options, buckets),
        None
        if checkpoint is None
        else _native.Checkpoint(checkpoint.names, checkpoint.values, checkpoint.instant or ""),
    )
    return arguments.operation(op), spec, how


class _Failures:
    """Keeps a scheduler's exception, of which only the text passes through the engine."""

    def __init__(self) -> None:
        self._last: Exception | None = None

    def watch(
        self, run: Callable[[_Argument], Sequence[bytes]]
    ) -> Callable[[_Argument], list[bytes]]:
        def watched(argument: _Argument) -> list[bytes]:
            try:
                return [bytes(result) for result in run(argument)]
            except Exception as error:
                self._last = error
                raise

        return watched

    @contextlib.contextmanager
    def as_cause(self) -> Iterator[None]:
        try:
            yield
        except IoError as error:
            raise error from self._last


class _TableOnWorkers(Table):
    def __init__(self, runner: Runner, path: Path, options: Options | None) -> None:
        self._runner = runner
        super().__init__(path, options)

    def _open(self, options: dict[str, str]) -> _native.Table:
        run = _Failures().watch(self._runner.run)
        return _native.running_on(super()._open(options), run, self._runner.parallelism)

    def __reduce__(self) -> tuple[Any, tuple[str, dict[str, str]]]:
        return Table, (self._path, self._options)
