"""Procedures of the table services."""

import re
from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from parka._table import Table
from parka.sql._query import Queries
from parka.sql._sources import table_relation
from parka.sql._statement import Refusal, split
from parka.sql._target import partitions_where
from parka.sql.procedures._history import WRITES, completed, metadata_of
from parka.sql.procedures._registry import Arguments, Rows, procedure

_COMPACTION = "timestamp operation_size:int state"
_CLUSTERING = "timestamp input_group_size:int state involved_partitions"
_CLEAN_POLICIES = {
    "KEEP_LATEST_COMMITS": ("keep_commits", "retain_commits"),
    "KEEP_LATEST_FILE_VERSIONS": ("keep_versions", "file_versions_retained"),
    "KEEP_LATEST_BY_HOURS": ("keep_hours", "hours_retained"),
}


def _plans(table: Table, part: str) -> dict[str, tuple[list[Any], str]]:
    """By instant, the newest first: that part of each plan that has it, and the plan's state."""
    actions = ("compaction", "commit") if part == "operations" else ("clustering", "replacecommit")
    plans = {}
    for entry in reversed(table.timeline()):
        plan = table.describe_instant(entry.instant)["plan"] if entry.action in actions else None
        if plan and plan.get(part):
            plans[entry.instant] = (plan[part], entry.state.upper())
    return plans


def _run(
    arguments: Arguments, service: Any, part: str, instants: Sequence[str], **planning: Any
) -> list[str]:
    """Follows the argument `op`, and returns the instants that it scheduled or ran."""
    op = (arguments["op"] or "scheduleandexecute").lower().replace("_", "")
    if op not in ("schedule", "execute", "run", "scheduleandexecute"):
        raise Refusal("op must be 'schedule', 'execute', 'run' or 'scheduleandexecute'")
    options, limit = arguments.options, arguments["limit"]
    if op == "schedule":
        return list(service(schedule=True, options=options, **planning).instants)
    pending = [
        i
        for i, (_, state) in reversed(_plans(arguments.table, part).items())
        if state != "COMPLETED"
    ]
    done: list[str] = []
    for instant in (instants or pending)[: None if limit is None else max(limit, 0)]:
        done += service(execute=True, instant=instant, options=options).instants
    if op != "execute" and not instants and (limit is None or len(done) < limit):
        done += service(options=options, **planning).instants
    return done


def _compactions(table: Table) -> list[tuple[str, int, str]]:
    return [
        (instant, len(operations), state)
        for instant, (operations, state) in _plans(table, "operations").items()
    ]


def _clusterings(arguments: Arguments) -> list[tuple[str, int, str, str]]:
    rows = []
    for instant, (groups, state) in _plans(arguments.table, "inputGroups").items():
        partitions = sorted({part["partitionPath"] for group in groups for part in group["slices"]})
        rows.append(
            (
                instant,
                len(groups),
                state,
                ",".join(partitions) if arguments["show_involved_partition"] else "*",
            )
        )
    return rows


@procedure("run_compaction", "op! table path timestamp options instants limit:int", _COMPACTION)
def _run_compaction(arguments: Arguments) -> Rows:
    named = (
        []
        if arguments["op"].lower() == "schedule"
        else arguments.names("timestamp") + arguments.names("instants")
    )
    done = _run(arguments, arguments.table.compact, "operations", named)
    return [row for row in _compactions(arguments.table) if row[0] in done]


@procedure("show_compaction", "table path limit:int=20", _COMPACTION)
def _show_compaction(arguments: Arguments) -> Rows:
    return arguments.limited(_compactions(arguments.table))


@procedure(
    "run_clustering",
    "table path predicate order show_involved_partition:bool=false op order_strategy options "
    "instants selected_partitions partition_regex_pattern limit:int",
    _CLUSTERING,
)
def _run_clustering(arguments: Arguments) -> Rows:
    table, partitions = arguments.table, _chosen_partitions(arguments)
    if partitions == []:
        return []
    planning = {"order_by": arguments.names("order") or None, "curve": arguments["order_strategy"]}
    done = _run(
        arguments,
        table.cluster,
        "inputGroups",
        arguments.names("instants"),
        partitions=partitions,
        **planning,
    )
    return [row for row in _clusterings(arguments) if row[0] in done]


def _chosen_partitions(arguments: Arguments) -> list[str] | None:
    table, context = arguments.table, arguments.context
    chosen = set(arguments.names("selected_partitions")) or None
    if pattern := arguments["partition_regex_pattern"]:
        try:
            chosen = {
                p
                for p in chosen or {file.partition for file in table.files()}
                if re.fullmatch(pattern, p)
            }
        except re.error as error:
            raise Refusal(f"partition_regex_pattern is no regular expression: {error}") from None
    for statement in split(arguments["predicate"] or "", "predicate"):
        relation = table_relation(context, table, table.path)
        names = table._native.spec().partition_by
        expressions = Queries(context.within(statement)).expressions(
            [c for c in relation.columns if c.name in names]
        )
        test = expressions.condition(statement.parse(statement.tokens, exp.Condition))
        found = set(partitions_where(context, relation, test))
        chosen = found if chosen is None else chosen & found
    return None if chosen is None else sorted(chosen)


@procedure(
    "show_clustering", "table path limit:int=20 show_involved_partition:bool=false", _CLUSTERING
)
def _show_clustering(arguments: Arguments) -> Rows:
    return arguments.limited(_clusterings(arguments))


def _clean_summary(done: dict[str, Any]) -> list[Any]:
    return [
        done.get(name)
        for name in (
            "startCleanTime",
            "timeTakenInMillis",
            "totalFilesDeleted",
            "earliestCommitToRetain",
        )
    ]


@procedure(
    "run_clean",
    "table! schedule_in_line:bool=true clean_policy retain_commits:int hours_retained:int "
    "file_versions_retained:int trigger_strategy trigger_max_commits:int options",
    "start_clean_time time_taken_in_millis:long total_files_deleted:int earliest_commit_to_retain "
    "bootstrap_part_metadata version:int",
)
def _run_clean(arguments: Arguments) -> Rows:
    table, options = arguments.table, arguments.options
    keep = {
        ours: arguments[theirs]
        for ours, theirs in _CLEAN_POLICIES.values()
        if arguments[theirs] is not None
    }
    if policy := (arguments["clean_policy"] or "").upper():
        if policy not in _CLEAN_POLICIES:
            raise Refusal(f"clean_policy must be one of {', '.join(_CLEAN_POLICIES)}")
        options["hoodie.clean.policy"] = policy
        keep = {name: count for name, count in keep.items() if name == _CLEAN_POLICIES[policy][0]}
    if not arguments["schedule_in_line"] or (arguments["trigger_max_commits"] or 1) > 1:
        raise Refusal(
            "run_clean cleans at once; leave out schedule_in_line and trigger_max_commits"
        )
    instant = table.clean(options=options, **keep).instant
    done = metadata_of(table, instant) if instant else None
    return [(*_clean_summary(done), "{}", done.get("version"))] if done else []


@procedure(
    "show_cleans",
    "table! limit:int=10 showArchived:bool=false filter",
    "clean_time state_transition_time action start_clean_time time_taken_in_millis:long "
    "total_files_deleted:int earliest_commit_to_retain last_completed_commit_timestamp version:int",
)
def _show_cleans(arguments: Arguments) -> Rows:
    table = arguments.table
    entries = completed(table, ["clean"]) + (
        completed(table, ["clean"], archived=True) if arguments["showArchived"] else []
    )
    for [entry] in arguments.limited(zip(entries)):
        done = metadata_of(table, entry.instant)
        yield (
            entry.instant,
            entry.completed,
            "clean",
            *_clean_summary(done),
            done.get("lastCompletedCommitTimestamp"),
            done.get("version"),
        )


@procedure(
    "archive_commits",
    "table path min_commits:int=20 max_commits:int=30 "
    "retain_commits:int=10 enable_metadata:bool=true",
    "result:int",
)
def _archive_commits(arguments: Arguments) -> Rows:
    table = arguments.table
    if len(completed(table, WRITES)) > arguments["max_commits"]:
        retained = {"hoodie.clean.commits.retained": arguments["retain_commits"]}
        table.archive(keep_commits=arguments["min_commits"], options=retained)
    return [[0]]
