"""Procedures that mend a table."""

import functools

from parka import _native
from parka._errors import UnsupportedError
from parka.sql import _types as types
from parka.sql._context import Context
from parka.sql._expressions import member
from parka.sql._scope import Query
from parka.sql._statement import Refusal
from parka.sql._tables import entry_named
from parka.sql._target import PARTITION_PATH, RECORD_KEY, Target, row_of, select
from parka.sql._values import quote
from parka.sql.procedures._registry import Arguments, Rows, procedure

_PARTITION_MARKER = ".hoodie_partition_metadata"


@procedure("repair_table", "table! dry_run:bool=true", "severity kind path message action")
def _repair_table(arguments: Arguments) -> Rows:
    """Parka's own. Hudi's each mend one kind of damage, and the engine mends all together."""
    findings = arguments.table.verify().findings
    repairs = not arguments["dry_run"] and any(finding.repairable for finding in findings)
    if repairs:
        arguments.table.repair()
    mended = "Repaired" if repairs else "None"
    return [
        (f.severity, f.kind, f.path, f.message, mended if f.repairable else f.command)
        for f in findings
    ]


@procedure(
    "repair_add_partition_meta",
    "table! dry_run:bool=true",
    "partition_path metadata_is_present action",
)
def _repair_add_partition_meta(arguments: Arguments) -> Rows:
    table = arguments.table
    paths = [
        f.path or ""
        for f in table.verify().findings
        if f.repairable and "partition_marker" in f.kind
    ]
    unmarked = {path.removesuffix(_PARTITION_MARKER).rstrip("/") for path in paths}
    repairs = bool(unmarked) and not arguments["dry_run"]
    if repairs:
        table.repair()
    for partition in sorted(unmarked | {file.partition for file in table.files()}):
        yield (
            partition,
            "No" if partition in unmarked else "Yes",
            "Repaired" if repairs and partition in unmarked else "None",
        )


@procedure("repair_corrupted_clean_files", "table!", "result:bool")
def _repair_corrupted_clean_files(arguments: Arguments) -> Rows:
    table = arguments.table
    table.repair()
    return [[not any(".clean" in (finding.path or "") for finding in table.verify().findings)]]


@procedure(
    "repair_overwrite_hoodie_props", "table! new_props_file_path!", "property old_value new_value"
)
def _repair_overwrite_hoodie_props(arguments: Arguments) -> Rows:
    """Sets what ALTER TABLE can, and keeps the properties that the file leaves out."""
    table = arguments.table
    old = table.properties()
    given = _native.read_options_file(arguments["new_props_file_path"])
    table.set_properties({name: value for name, value in given.items() if old.get(name) != value})
    new = table.properties()
    return [(name, old.get(name), new.get(name)) for name in sorted(old | new)]


@procedure(
    "repair_deduplicate",
    "table! duplicated_partition_path! repaired_output_path! dry_run:bool=true "
    "dedupe_type=insert_type",
    "result",
)
def _repair_deduplicate(arguments: Arguments) -> Rows:
    """Hudi's swaps files by way of `repaired_output_path`. This is a commit, and needs no folder.

    Of a key's rows it keeps that with the greatest ordering value, and then the latest.
    """
    context, partition = arguments.context, arguments["duplicated_partition_path"].strip("/")
    if arguments["dedupe_type"].lower() not in ("insert_type", "update_type", "upsert_type"):
        raise Refusal("dedupe_type must be 'insert_type', 'update_type' or 'upsert_type'")
    target = Target.open(context, entry_named(context, arguments["table"]))
    if not target.key or target.properties.get("hoodie.populate.meta.fields") == "false":
        raise Refusal("it needs a table with a key and with meta columns", UnsupportedError)
    if partition not in {file.partition for file in target.table.files()}:
        raise Refusal(f"there is no partition '{partition}'; SHOW PARTITIONS lists them")

    def ranked(fresh: Context, target: Target, test: str = "= 1") -> Query:
        relation = target.relation(fresh)
        row = row_of(relation)
        ranks = [
            functools.reduce(member, path.split(".")[1:], row[target.root(path)])
            for path in target.ordering
        ]
        ranks += [row["_hoodie_commit_time"], row["_hoodie_commit_seqno"]]
        order = ", ".join(f"{rank.sql} DESC NULLS LAST" for rank in ranks)
        return select(
            {name: row[name] for name in target.columns},
            f"FROM {relation.sql} WHERE {row[PARTITION_PATH].sql} = {quote(partition)} QUALIFY "
            f"row_number() OVER (PARTITION BY {row[RECORD_KEY].sql} ORDER BY {order}) {test}",
        )

    surplus = ranked(context, target, "> 1").sql
    [count] = context.first_row(Query(f"SELECT count(*) FROM ({surplus})", ["n"], [types.BIGINT]))
    if arguments["dry_run"] or not count:
        return [[f"Rows that repeat a key: {count}. Nothing was changed"]]
    target.transact(context, "overwrite_partitions", ranked, partitions=[partition])
    return [[f"Rows that repeat a key: {count}. They were removed"]]
