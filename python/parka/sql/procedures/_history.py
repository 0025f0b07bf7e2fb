"""Procedures that show the timeline."""

import collections
import math
from collections.abc import Iterator, Sequence
from typing import Any

from parka._results import TimelineEntry
from parka._table import Table
from parka.sql._statement import Refusal
from parka.sql.procedures._registry import Arguments, Rows, procedure

WRITES = ("commit", "deltacommit", "replacecommit", "compaction", "logcompaction", "clustering")
_COMPLETED_AS = {
    "compaction": "commit",
    "logcompaction": "deltacommit",
    "clustering": "replacecommit",
}
_TOTALS = (
    "total_bytes_written:long total_files_added:long total_files_updated:long "
    "total_partitions_written:long total_records_written:long total_update_records_written:long "
    "total_errors:long"
)
_STAT_FIELDS = {
    "num_writes": "numWrites",
    "num_inserts": "numInserts",
    "num_deletes": "numDeletes",
    "num_update_writes": "numUpdateWrites",
    "total_errors": "totalWriteErrors",
    "total_log_blocks": "totalLogBlocks",
    "total_corrupt_log_blocks": "totalCorruptLogBlock",
    "total_rollback_blocks": "totalRollbackBlocks",
    "total_log_records": "totalLogRecords",
    "total_updated_records_compacted": "totalUpdatedRecordsCompacted",
    "total_bytes_written": "totalWriteBytes",
}
_STAT_COLUMNS = (
    "commit_time state_transition_time action partition file_id previous_commit "
    + " ".join(f"{name}:long" for name in _STAT_FIELDS)
)
_LATEST = "table! limit:int=10"
_ARCHIVED = "table! limit:int=10 start_ts end_ts"
_OF_COMMIT = "table! limit:int=10 instant_time!"

Stat = dict[str, Any]


def completed(
    table: Table, actions: Sequence[str], *, archived: bool = False
) -> list[TimelineEntry]:
    """The newest first."""
    entries = table.timeline(archived=archived)
    return [e for e in reversed(entries) if e.state == "completed" and e.action in actions]


def metadata_of(table: Table, instant: str) -> dict[str, Any]:
    return table.describe_instant(instant)["metadata"] or {}


def _action(entry: TimelineEntry) -> str:
    return _COMPLETED_AS.get(entry.action, entry.action)


def _stats(table: Table, entry: TimelineEntry) -> list[Stat]:
    by_partition = metadata_of(table, entry.instant).get("partitionToWriteStats") or {}
    return [
        stat | {"partitionPath": partition}
        for partition, stats in by_partition.items()
        for stat in stats
    ]


def _sum(stats: list[Stat], *fields: str) -> list[int]:
    return [sum(stat.get(field) or 0 for stat in stats) for field in fields]


def _files(stats: list[Stat]) -> list[int]:
    """Added, and updated."""
    added = sum(stat.get("prevCommit") in (None, "null") for stat in stats)
    return [added, len(stats) - added]


def _totals(stats: list[Stat]) -> list[int]:
    partitions = len({stat["partitionPath"] for stat in stats})
    counts = _sum(stats, "numWrites", "numUpdateWrites", "totalWriteErrors")
    return [*_sum(stats, "totalWriteBytes"), *_files(stats), partitions, *counts]


def _commits(arguments: Arguments) -> Iterator[tuple[TimelineEntry, list[Stat]]]:
    table, values = arguments.table, arguments.values
    entries = completed(table, WRITES, archived="start_ts" in values)
    first, last = values.get("start_ts") or "", values.get("end_ts")
    for [entry] in arguments.limited(
        [e] for e in entries if first < e.instant <= (last or e.instant)
    ):
        yield entry, _stats(table, entry)


def _commit(arguments: Arguments) -> tuple[TimelineEntry, list[Stat]]:
    table, instant = arguments.table, arguments["instant_time"]
    for archived in (False, True):
        for entry in completed(table, WRITES, archived=archived):
            if instant in (entry.instant, None):
                return entry, _stats(table, entry)
    raise Refusal(f"the table has no commit {instant or ''}; CALL show_commits lists them")


@procedure("show_commits", _LATEST, f"commit_time state_transition_time action {_TOTALS}")
def _show_commits(arguments: Arguments) -> Rows:
    return [
        (e.instant, e.completed, _action(e), *_totals(stats)) for e, stats in _commits(arguments)
    ]


@procedure("show_archived_commits", _ARCHIVED, f"commit_time state_transition_time {_TOTALS}")
def _show_archived_commits(arguments: Arguments) -> Rows:
    return [(e.instant, e.completed, *_totals(stats)) for e, stats in _commits(arguments)]


@procedure("show_commits_metadata", _LATEST, _STAT_COLUMNS)
@procedure("show_archived_commits_metadata", _ARCHIVED, _STAT_COLUMNS)
def _show_commits_metadata(arguments: Arguments) -> Rows:
    return arguments.limited(
        (
            e.instant,
            e.completed,
            _action(e),
            s["partitionPath"],
            s["fileId"],
            s.get("prevCommit"),
            *_sum([s], *_STAT_FIELDS.values()),
        )
        for e, stats in _commits(arguments)
        for s in stats
    )


@procedure(
    "show_commit_files",
    _OF_COMMIT,
    "action partition_path file_id previous_commit total_records_updated:long "
    "total_records_written:long total_bytes_written:long total_errors:long file_size:long",
)
def _show_commit_files(arguments: Arguments) -> Rows:
    entry, stats = _commit(arguments)
    fields = (
        "numUpdateWrites",
        "numWrites",
        "totalWriteBytes",
        "totalWriteErrors",
        "fileSizeInBytes",
    )
    return arguments.limited(
        (_action(entry), s["partitionPath"], s["fileId"], s.get("prevCommit"), *_sum([s], *fields))
        for s in stats
    )


@procedure(
    "show_commit_partitions",
    _OF_COMMIT,
    "action partition_path total_files_added:long total_files_updated:long "
    "total_records_inserted:long total_records_updated:long total_bytes_written:long "
    "total_errors:long",
)
def _show_commit_partitions(arguments: Arguments) -> Rows:
    entry, stats = _commit(arguments)
    by_partition = collections.defaultdict(list)
    for stat in stats:
        by_partition[stat["partitionPath"]].append(stat)
    fields = ("numInserts", "numUpdateWrites", "totalWriteBytes", "totalWriteErrors")
    return arguments.limited(
        (_action(entry), path, *_files(some), *_sum(some, *fields))
        for path, some in by_partition.items()
    )


@procedure(
    "show_commit_write_stats",
    _OF_COMMIT,
    "action total_bytes_written:long total_records_written:long avg_record_size:long",
)
def _show_commit_write_stats(arguments: Arguments) -> Rows:
    entry, stats = _commit(arguments)
    size, rows = _sum(stats, "totalWriteBytes", "numWrites")
    return [(_action(entry), size, rows, math.ceil(size / rows) if rows else 0)]


@procedure(
    "show_commit_extra_metadata",
    "table! limit:int=100 instant_time metadata_key",
    "instant_time action metadata_key metadata_value",
)
def _show_commit_extra_metadata(arguments: Arguments) -> Rows:
    entry, _ = _commit(arguments)
    extra = metadata_of(arguments.table, entry.instant).get("extraMetadata") or {}
    return arguments.limited(
        (entry.instant, _action(entry), *pair)
        for pair in extra.items()
        if arguments["metadata_key"] in (None, pair[0])
    )


@procedure("commits_compare", "table! path!", "compare_detail")
def _commits_compare(arguments: Arguments) -> Rows:
    tables = [arguments.table, arguments.context.session.table(arguments["path"])]
    ours, theirs = ([e.instant for e in reversed(completed(table, WRITES))] for table in tables)
    behind = [instant for instant in theirs if instant > max(ours, default="")]
    ahead = [instant for instant in ours if instant > max(theirs, default="")]
    instants = behind or ahead
    state = f"{'behind' if behind else 'ahead'} by {len(instants)} commits"
    return [
        [f"Source {arguments['table']} is {state}. Commits to catch up - [{', '.join(instants)}]"]
    ]


@procedure(
    "stats_wa",
    _LATEST,
    "commit_time total_upserted:long total_written:long write_amplification_factor",
)
def _stats_wa(arguments: Arguments) -> Rows:
    """The oldest first, and then their total."""
    table = arguments.table
    counts = {
        entry.instant: _sum(_stats(table, entry), "numUpdateWrites", "numWrites")
        for entry in reversed(completed(table, WRITES))
    }
    counts["Total"] = [sum(pair[i] for pair in counts.values()) for i in (0, 1)]
    return arguments.limited(
        (name, upserted, written, f"{written / upserted:.2f}" if upserted else "0")
        for name, (upserted, written) in counts.items()
    )


@procedure(
    "show_rollbacks",
    _LATEST,
    "instant rollback_instant total_files_deleted:int "
    "time_taken_in_millis:long total_partitions:int",
)
def _show_rollbacks(arguments: Arguments) -> Rows:
    table, rows = arguments.table, []
    for entry in completed(table, ["rollback"]):
        done = metadata_of(table, entry.instant)
        counts = (
            done.get("totalFilesDeleted"),
            done.get("timeTakenInMillis"),
            len(done.get("partitionMetadata") or {}),
        )
        rows += [(entry.instant, undone, *counts) for undone in done.get("commitsRollback") or []]
    return arguments.limited(rows)


@procedure(
    "show_rollback_detail",
    _OF_COMMIT,
    "instant rollback_instant partition deleted_file succeeded:bool",
)
def _show_rollback_detail(arguments: Arguments) -> Rows:
    table, instant = arguments.table, arguments["instant_time"]
    if instant not in [entry.instant for entry in completed(table, ["rollback"])]:
        raise Refusal(f"the table has no rollback {instant}; CALL show_rollbacks lists them")
    done = metadata_of(table, instant)
    undone = f"[{', '.join(done.get('commitsRollback') or [])}]"
    return arguments.limited(
        (instant, undone, partition, file, succeeded)
        for partition, files in (done.get("partitionMetadata") or {}).items()
        for succeeded, kind in [(True, "successDeleteFiles"), (False, "failedDeleteFiles")]
        for file in files.get(kind) or []
    )
