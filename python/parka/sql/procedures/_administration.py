"""Procedures for savepoints, rollback, table versions, partitions and the metadata table."""

import re
import time

from parka._errors import UnsupportedError
from parka.sql._statement import Refusal
from parka.sql.procedures._registry import Arguments, Rows, procedure

_VERSIONS = {"SIX": 6, "EIGHT": 8, "NINE": 9, "6": 6, "8": 8, "9": 9}


@procedure("rollback_to_instant", "table! instant_time!", "rollback_result:bool")
def _rollback_to_instant(arguments: Arguments) -> Rows:
    """Despite its name, Hudi's undoes that instant."""
    arguments.table.rollback(arguments["instant_time"])
    return [[True]]


@procedure(
    "create_savepoint create_savepoints",
    "table commit_time user comments path",
    "create_savepoint_result:bool",
)
def _create_savepoint(arguments: Arguments) -> Rows:
    arguments.table.savepoint(arguments["commit_time"] or None, arguments["comments"] or "")
    return [[True]]


@procedure("show_savepoints show_savepoint", "table path", "savepoint_time")
def _show_savepoints(arguments: Arguments) -> Rows:
    return [[savepoint.instant] for savepoint in reversed(arguments.table.savepoints())]


def _savepoints(arguments: Arguments) -> list[str]:
    """Those that are named, or else the latest."""
    known = [savepoint.instant for savepoint in arguments.table.savepoints()]
    named = arguments.names("instant_time") or known[-1:]
    if not named or not set(named) <= set(known):
        raise Refusal(
            f"there is no savepoint {arguments['instant_time'] or 'yet'}; "
            "CALL show_savepoints lists them"
        )
    return named


@procedure(
    "rollback_to_savepoint rollback_savepoint rollback_to_savepoints rollback_savepoints",
    "table instant_time path",
    "rollback_savepoint_result:bool",
)
def _rollback_to_savepoint(arguments: Arguments) -> Rows:
    arguments.table.restore(",".join(_savepoints(arguments)))
    return [[True]]


@procedure(
    "delete_savepoint delete_savepoints", "table instant_time path", "delete_savepoint_result:bool"
)
def _delete_savepoint(arguments: Arguments) -> Rows:
    for instant in _savepoints(arguments):
        arguments.table.delete_savepoint(instant)
    return [[True]]


def _version(arguments: Arguments) -> int:
    if arguments["to_version"].upper() not in _VERSIONS:
        raise Refusal("to_version must be 'SIX', 'EIGHT' or 'NINE'", UnsupportedError)
    return _VERSIONS[arguments["to_version"].upper()]


@procedure("upgrade_table", "table! to_version!", "result:bool")
def _upgrade_table(arguments: Arguments) -> Rows:
    arguments.table.upgrade(_version(arguments))
    return [[True]]


@procedure("downgrade_table", "table! to_version!", "result:bool")
def _downgrade_table(arguments: Arguments) -> Rows:
    arguments.table.downgrade(_version(arguments))
    return [[True]]


@procedure("drop_partition", "table! partition!", "result")
def _drop_partition(arguments: Arguments) -> Rows:
    _drop_paths(arguments, "partition")
    return [["Success"]]


@procedure("truncate_table", "table! partitions", "result time_cost:long")
def _truncate_table(arguments: Arguments) -> Rows:
    table, start = arguments.table, time.monotonic()
    if arguments["partitions"]:
        _drop_paths(arguments, "partitions")
    else:
        table.overwrite(table.schema.empty_table())
    return [("SUCCESS", round((time.monotonic() - start) * 1000))]


def _drop_paths(arguments: Arguments, name: str) -> None:
    """In a path, `*` stands for any text."""
    table = arguments.table
    patterns = [re.escape(path).replace(r"\*", ".*") for path in arguments.names(name)]
    stored = {file.partition for file in table.files()} - {""}
    paths = [path for path in sorted(stored) if any(re.fullmatch(p, path) for p in patterns)]
    if not paths:
        raise Refusal(f"there is no partition {arguments[name]}; SHOW PARTITIONS lists them")
    table.drop_partitions(paths)


@procedure("show_table_properties", "table path limit:int=10 filter", "key value")
def _show_table_properties(arguments: Arguments) -> Rows:
    return arguments.limited(sorted(arguments.table.properties().items()))


@procedure("create_metadata_table", "table!", "result")
@procedure("init_metadata_table", "table! read_only:bool=false", "result")
def _create_metadata_table(arguments: Arguments) -> Rows:
    table = arguments.table
    if arguments.values.get("read_only"):
        table._native.indexed_files()
        return [[f"Opened Metadata Table in {table.path}/.hoodie/metadata"]]
    table.create_index("files")
    return [[f"Created Metadata Table in {table.path}/.hoodie/metadata"]]


@procedure("delete_metadata_table", "table!", "result")
def _delete_metadata_table(arguments: Arguments) -> Rows:
    table = arguments.table
    if table.indexes():
        table.drop_index("files")
    return [[f"Deleted Metadata Table from {table.path}/.hoodie/metadata"]]


def _listed(arguments: Arguments) -> dict[str, list[str]]:
    """The names in each partition."""
    listed: dict[str, list[str]] = {}
    for file in arguments.table._native.indexed_files():
        if file.indexed_bytes >= 0:
            listed.setdefault(file.partition, []).append(file.name)
    return listed


@procedure("show_metadata_table_partitions", "table path filter", "partition")
def _show_metadata_table_partitions(arguments: Arguments) -> Rows:
    return zip(sorted(_listed(arguments), reverse=True))


@procedure("show_metadata_table_files", "table path partition limit:int=100 filter", "file_path")
def _show_metadata_table_files(arguments: Arguments) -> Rows:
    return arguments.limited(zip(sorted(_listed(arguments).get(arguments["partition"] or "", []))))


@procedure("show_metadata_table_stats", "table path filter", "stat_key stat_value")
def _show_metadata_table_stats(arguments: Arguments) -> Rows:
    yield "partitionCount", str(len(_listed(arguments)))
    for index in arguments.table.indexes():
        yield f"{index.name}.totalFileSizeInBytes", str(index.size_bytes)


@procedure(
    "validate_metadata_table_files",
    "table! verbose:bool=false",
    "partition file_name is_present_in_fs:bool "
    "is_present_in_metadata:bool fs_size:long metadata_size:long",
)
def _validate_metadata_table_files(arguments: Arguments) -> Rows:
    for file in arguments.table._native.indexed_files():
        sizes = [file.stored_bytes, file.indexed_bytes]
        if arguments["verbose"] or sizes[0] != sizes[1]:
            yield file.partition, file.name, *(n >= 0 for n in sizes), *(max(n, 0) for n in sizes)
