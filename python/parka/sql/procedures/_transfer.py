"""Procedures that make tables from files or other tables, and the reverse."""

import json
import os
from typing import Any

from parka import _arguments, _native
from parka._data import InputFiles
from parka._errors import IoError, UnsupportedError
from parka._output import write_atomically
from parka._table import Table, write
from parka.sql._context import Context
from parka.sql._create import as_options, create_from
from parka.sql._scope import Query, Scope
from parka.sql._session import DataView
from parka.sql._statement import Refusal
from parka.sql._tables import entry_named, entry_relation
from parka.sql._target import select
from parka.sql.procedures._history import completed, metadata_of
from parka.sql.procedures._registry import Arguments, Rows, procedure

_RANGE = "begin_instance_time end_instance_time as_of_instant"


def _new_table_options(arguments: Arguments) -> dict[str, str]:
    file = arguments["props_file_path"]
    named = {"hoodie.table.name": arguments["table"].rpartition(".")[2]} | as_options(
        {"type": arguments["table_type"]}
    )
    return (
        arguments.context.session.options
        | (_native.read_options_file(file) if file else {})
        | named
    )


@procedure(
    "run_bootstrap",
    "table! table_type! bootstrap_path! base_path! rowKey_field! base_file_format=PARQUET "
    "partition_path_field bootstrap_index_class selector_class key_generator_class "
    "full_bootstrap_input_provider schema_provider_class payload_class parallelism:int=1500 "
    "enable_hive_sync:bool=false props_file_path bootstrap_overwrite:bool=false options",
    "status:int",
)
def _run_bootstrap(arguments: Arguments) -> Rows:
    """Always of whole records, so the classes that choose a mode have no say."""
    arguments.refuse("schema_provider_class", "enable_hive_sync", "bootstrap_overwrite")
    catalog, path = arguments.context.session.catalog, _arguments.table_path(arguments["base_path"])
    parts = arguments["table"].split(".")
    entry = None if catalog.find(parts) else catalog.new_entry(parts, path)
    options = _new_table_options(arguments) | {
        "hoodie.table.base.file.format": arguments["base_file_format"]
    }
    for name, option in [
        ("key_generator_class", "keygenerator.class"),
        ("payload_class", "payload.class"),
    ]:
        options |= {f"hoodie.datasource.write.{option}": arguments[name]} if arguments[name] else {}
    Table.bootstrap(
        path,
        arguments["bootstrap_path"],
        arguments.names("rowKey_field"),
        partition_by=arguments.names("partition_path_field"),
        options=options | arguments.options,
    )
    if entry:
        catalog.add(entry)
    return [[0]]


@procedure(
    "hdfs_parquet_import",
    "table! table_type! src_path! target_path! row_key! partition_key! schema_file_path "
    "command=insert retry:int=0 parallelism:int=1 props_file_path",
    "import_result:int",
)
def _hdfs_parquet_import(arguments: Arguments) -> Rows:
    """The files give the schema."""
    write(
        arguments["target_path"],
        InputFiles(arguments["src_path"], format="parquet"),
        arguments["command"].lower().replace("bulkinsert", "bulk_insert"),
        key=arguments.names("row_key"),
        partition_by=arguments.names("partition_key"),
        options=_new_table_options(arguments),
    )
    return [[0]]


@procedure(
    "export_table",
    "table! folder! as_of_instant",
    "instant rows:long files_written:long bytes_written:long",
)
def _export_table(arguments: Arguments) -> Rows:
    """Parka's own, for what Hudi's snapshot exporter does."""
    done = arguments.table.export(arguments["folder"], as_of=arguments["as_of_instant"])
    return [(done.instant, done.rows, done.files_written, done.bytes_written)]


@procedure(
    "export_instants",
    "table! local_folder! limit:int=-1 "
    "actions=clean,commit,deltacommit,rollback,savepoint,restore desc:bool=false",
    "export_detail",
)
def _export_instants(arguments: Arguments) -> Rows:
    table, folder, actions = arguments.table, arguments["local_folder"], arguments.names("actions")
    if not os.path.isdir(folder):
        raise Refusal(f"{folder} is no folder", IoError)
    actions += ["compaction"] * ("commit" in actions)
    entries = completed(table, actions) + completed(table, actions, archived=True)
    chosen = list(arguments.limited(zip(entries if arguments["desc"] else reversed(entries))))
    for [entry] in chosen:
        text = json.dumps(metadata_of(table, entry.instant), indent=2)
        write_atomically(os.path.join(folder, f"{entry.instant}.{entry.action}"), text.encode())
    return [[f"Exported {len(chosen)} Instants to {folder}"]]


def _copied(context: Context, arguments: Arguments, columns: list[str]) -> Query:
    kind = arguments["query_type"].lower()
    query: dict[str, Any] = {
        "as_of": arguments["as_of_instant"] or "",
        "read_optimized": kind == "read_optimized",
    }
    if kind == "incremental":
        if not arguments["begin_instance_time"]:
            raise Refusal("an incremental query needs begin_instance_time")
        query = {"since": arguments["begin_instance_time"], "until": arguments["end_instance_time"]}
    elif kind not in ("snapshot", "read_optimized"):
        raise Refusal("query_type must be 'snapshot', 'incremental' or 'read_optimized'")
    relation = entry_relation(context, entry_named(context, arguments["table"]), **query)
    scope = Scope(relation.columns)
    if missing := [name for name in columns if not scope.find([name])]:
        raise Refusal(f"there is no column {missing[0]}{scope.describe()}")
    chosen = [found[0] for name in columns if (found := scope.find([name]))] or [
        c for c in relation.columns if not c.hidden
    ]
    return select({column.name: column.value for column in chosen}, f"FROM {relation.sql}")


@procedure(
    "copy_to_table",
    f"table! query_type=snapshot new_table! {_RANGE} save_mode=overwrite columns",
    "status:int",
)
def _copy_to_table(arguments: Arguments) -> Rows:
    """The copy is a Hudi table without a key."""
    context, parts, mode = (
        arguments.context,
        arguments["new_table"].split("."),
        arguments["save_mode"].lower(),
    )
    if mode not in ("overwrite", "append"):
        raise Refusal("save_mode must be 'overwrite' or 'append'", UnsupportedError)
    query = _copied(context, arguments, arguments.names("columns"))
    if entry := context.session.catalog.find(parts):
        table = context.session.table(entry.path)
        (table.overwrite if mode == "overwrite" else table.insert)(context.reader(query))
    else:
        partition_by = [
            name for name in arguments.table._native.spec().partition_by if name in query.names
        ]
        create_from(
            context,
            context.session.catalog.new_entry(parts),
            query,
            partition_by,
            context.session.options,
        )
    return [[0]]


@procedure(
    "copy_to_temp_view",
    f"table! query_type=snapshot view_name! {_RANGE} replace:bool=false global:bool=false",
    "status:int",
)
def _copy_to_temp_view(arguments: Arguments) -> Rows:
    arguments.refuse("global")
    context, name = arguments.context, arguments["view_name"].lower()
    if name in context.session.views and not arguments["replace"]:
        raise Refusal(f"the view {name} exists already; give replace => true")
    context.session.views[name] = DataView(
        context.reader(_copied(context, arguments, [])).read_all()
    )
    return [[0]]
