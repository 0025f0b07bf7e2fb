"""What a job's operation and save mode, in Hudi's terms, ask of the engine."""

import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from parka import _arguments as arguments
from parka._callbacks import OnCommit
from parka._errors import InvalidArgumentError, TableExistsError, TableNotFoundError
from parka._results import Commit
from parka._table import Table
from parka.spark import _options

NO_COMMIT = Commit(None, 0, 0, 0, 0, 0, 0)

_BY_HUDI_NAME = {
    "upsert": "upsert",
    "insert": "insert",
    "bulk_insert": "bulk_insert",
    "delete": "delete",
    "insert_overwrite": "overwrite_partitions",
    "insert_overwrite_table": "overwrite",
    "delete_partition": "delete_partition",
}
_BY_NAME = _BY_HUDI_NAME | {op: op for op in ("update", "overwrite", "overwrite_partitions")}
_MODES = ("append", "overwrite", "ignore", "error", "errorifexists")
_OF_STORED_ROWS = ("update", "delete", "delete_partition")

_PAYLOAD = "hoodie.datasource.write.payload.class"
_PARTITION_FIELDS = "hoodie.datasource.write.partitionpath.field"
_ESCAPE_PATHS = "hoodie.datasource.write.partitionpath.urlencode"


@dataclass(frozen=True, repr=False)  # the options may hold secrets
class Operation:
    name: str
    """One that `parka.write` takes, or "delete_partition"."""
    options: dict[str, str]
    """For the engine."""
    partitions: list[str]
    """Patterns of those to delete."""


def resolve(path: str, op: str | None, mode: str, options: Mapping[str, str]) -> Operation | None:
    """None if the save mode says to write nothing."""
    mode = arguments.choice("mode", arguments.text("mode", mode).lower(), _MODES)
    name = _named(op, options)
    partitions = _options.listed(options, _options.PARTITIONS_TO_DELETE)
    how = _options.for_engine(options)
    if _has_empty_payload(options):
        del how[_PAYLOAD]
        name = "delete"

    if name in _OF_STORED_ROWS:
        if mode != "append":
            raise InvalidArgumentError(f"{name} needs the save mode append, not {mode}")
        if name == "delete_partition" and not partitions:
            raise InvalidArgumentError(f"{name} needs the option {_options.PARTITIONS_TO_DELETE}")
        Table(path, _options.for_tasks(options))  # raises if the table is missing
    elif not _exists(path, options):
        if _PARTITION_FIELDS in how:
            how.setdefault(_ESCAPE_PATHS, "false")  # a job written for Hudi expects its folders
    elif mode == "ignore":
        return None
    elif mode == "overwrite":
        # Hudi removes the table first. One commit gives the same rows, and can fail harmlessly.
        if name == "upsert":
            how["hoodie.combine.before.insert"] = "true"
        name = "overwrite"
    elif mode != "append":
        raise TableExistsError(f"there is a table at {path}; use the save mode append or overwrite")
    return Operation(name, how, partitions)


def unused_columns(path: str, options: Mapping[str, str], columns: Sequence[str]) -> list[str]:
    """Those of the input to leave out.

    A delete in Hudi's terms goes by key alone, and jobs give it any ordering value, such as 0.
    The engine would let that value lose to the stored row's.
    """
    if _named(None, options) != "delete" and not _has_empty_payload(options):
        return []
    spec = Table(path, _options.for_tasks(options))._native.info().spec  # with no health check
    ordering = _top_columns(spec.ordering)
    if ordering & _top_columns([*spec.key, *spec.partition_by]):
        return []
    return [name for name in columns if name.lower() in ordering]


def delete_partitions(path: str, operation: Operation, on_commit: OnCommit | None = None) -> Commit:
    table = Table(path, operation.options, on_commit=on_commit)
    names = {name for name in operation.partitions if "*" not in name}
    if patterns := set(operation.partitions) - names:
        stored = {file.partition for file in table.files()}
        names.update(*(fnmatch.filter(stored, pattern) for pattern in patterns))
    return table.drop_partitions(sorted(names)) if names else NO_COMMIT


def _named(op: str | None, options: Mapping[str, str]) -> str:
    given = None if op is None else _BY_NAME[arguments.choice("op", op, _BY_NAME)]
    if _options.OPERATION not in options:
        return given or "upsert"
    optional = _BY_HUDI_NAME[_options.choice(options, _options.OPERATION, *_BY_HUDI_NAME)]
    if given not in (None, optional):
        raise InvalidArgumentError(
            f"op={op!r} contradicts the option {_options.OPERATION}; give one"
        )
    return optional


def _has_empty_payload(options: Mapping[str, str]) -> bool:
    return options.get(_PAYLOAD, "").endswith(".EmptyHoodieRecordPayload")


def _top_columns(fields: Sequence[str]) -> set[str]:
    return {field.partition(".")[0].lower() for field in fields}


def _exists(path: str, options: Mapping[str, str]) -> bool:
    try:
        Table(path, _options.for_tasks(options))
    except TableNotFoundError:
        return False
    return True
