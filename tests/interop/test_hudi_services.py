"""Parka reads, and writes after, what only Hudi produces."""

import pytest

import parka
from interop.shared_table import NO_COMPACTION, QUICK
from support.checked_table import ALWAYS_LOG
from support.rows import assert_same_rows

COMPACT_NOW = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
SCHEDULE_COMPACTION = {**COMPACT_NOW, **NO_COMPACTION, "hoodie.compact.schedule.inline": "true"}


def log_headers(table):
    """The header keys of the first block of each log file."""
    keys = set()
    for file in table.log_files():
        with file.open("rb") as log:
            log.seek(22)  # past the magic, length, version and block type
            for _ in range(int.from_bytes(log.read(4), "big")):
                keys.add(int.from_bytes(log.read(4), "big"))
                log.read(int.from_bytes(log.read(4), "big"))
    return keys


COMPACTED_BLOCK_TIMES, RECORD_POSITIONS, IS_PARTIAL = 4, 5, 7


def test_partial_updates_and_record_positions(mor_table):
    table = mor_table
    if table.table_version == 6:
        pytest.skip("table version 6 has neither")
    table.hudi_options = NO_COMPACTION
    table.parka_write("upsert", table.trips(range(12), ts=1), {"parka.row.group.rows": "4"})
    table.hudi_write("upsert", table.trips([10, 2, 7], ts=2))
    assert RECORD_POSITIONS in log_headers(table)

    merge = (
        "merge into {table} t using batch s on t.id = s.id and t.city = s.city "
        "when matched then update set t.ts = s.ts, "
    )
    table.hudi_sql(merge + "t.fare = s.fare", "upsert", table.changed([1, 2, 3], ts=3, fare=7.5))
    table.hudi_sql(merge + "t.note = s.note", "upsert", table.changed([3, 4], ts=4, note=None))
    assert IS_PARTIAL in log_headers(table)
    table.check_both()

    table.parka_write("upsert", table.trips([2, 5], ts=5) + table.trips([3], ts=3))
    table.parka_write("delete", table.keys([4]))
    table.check_both()
    table.parka_write("upsert", table.trips([4, 13], ts=1))
    table.check_both()


def test_pending_and_finished_compaction(mor_table):
    table = mor_table
    table.parka_write("upsert", table.trips(range(12), ts=1))
    table.parka_write("upsert", table.trips([0, 1, 2], ts=2))
    table.parka_write("delete", table.keys([3]))
    table.hudi_write("upsert", table.trips([4, 5], ts=2), SCHEDULE_COMPACTION)
    [compaction] = table.actions("compaction", pending=True)
    table.check_parka_snapshot()

    table.parka_write("upsert", table.trips([0, 3, 6, 12], ts=3) + table.trips([1], ts=1))
    table.parka_write("delete", table.keys([2, 7]))
    assert table.actions("compaction", pending=True) == [compaction]
    table.check_parka_snapshot()
    table.check_hudi_snapshot()

    # Unless it is told the ordering column, 1.0.2's procedure fails with a ClassCastException on
    # any delete that carries an ordering value, its own included.
    ordering = {
        "hoodie.payload.ordering.field": "ts",
        "hoodie.datasource.write.precombine.field": "ts",
    }
    table.hudi.sql(
        f"call run_compaction(op => 'run', path => '{table.path}')",
        {**QUICK, **(ordering if table.hudi.release.version == "1.0.2" else {})},
    )
    assert compaction in table.actions("commit")
    table.check_both()
    table.check_read_optimized()
    table.parka_write("upsert", table.trips([0, 7, 8], ts=4))
    table.check_both()


def test_log_compaction(mor_table):
    table = mor_table
    first = table.parka_write("upsert", table.trips(range(8), ts=1))
    table.parka_write("upsert", table.trips([0, 1, 2], ts=2))
    table.parka_write("delete", table.keys([2, 3]))
    log_compaction = {
        **NO_COMPACTION,
        "hoodie.log.compaction.enable": "true",
        "hoodie.log.compaction.inline": "true",
        "hoodie.log.compaction.blocks.threshold": "2",
    }
    table.hudi_write("upsert", table.trips([0, 4, 5], ts=3), log_compaction)
    assert COMPACTED_BLOCK_TIMES in log_headers(table)
    if table.table_version == 9:
        # From 1.1, Hudi gives the rows that it moves the commit time of the log compaction.
        table.model.upsert(table.changed([0, 1, 4, 5]))
        table.model.commit(table.actions("deltacommit")[-1])
    table.check_parka_snapshot()
    table.check_parka_changes(first)

    table.parka_write("upsert", table.trips([0, 1, 6], ts=4))
    for instant in table.model.instants:
        table.check_parka_snapshot(instant)
    table.check_parka_changes(first)
    table.check_hudi_snapshot()


def test_clustering(table):
    table.parka_write("bulk_insert", table.trips(range(6), ts=1))
    table.parka_write("bulk_insert", table.trips(range(6, 12), ts=1))
    table.parka_write("upsert", table.trips([0, 7], ts=2))
    clustering = {
        "hoodie.clustering.inline": "true",
        "hoodie.clustering.inline.max.commits": "1",
        "hoodie.clustering.plan.strategy.sort.columns": "fare",
    }
    table.hudi_write("upsert", table.trips([1, 8], ts=3), clustering)
    assert table.actions("replacecommit")
    table.check_parka()

    table.parka_write("upsert", table.trips([0, 9, 12], ts=4))
    table.check_both()


def test_archived_and_cleaned_history(table):
    first = table.parka_write("upsert", table.trips(range(8), ts=0))
    table.parka_write("overwrite_partitions", table.trips([1, 3, 9], ts=0))
    table.parka_write("upsert", table.trips([1], ts=1))  # on merge-on-read, a log that stays live
    for ts in range(2, 7):
        table.parka_write("upsert", table.trips([0, 2], ts), ALWAYS_LOG)
    short_history = {
        **NO_COMPACTION,
        "hoodie.clean.automatic": "true",
        "hoodie.cleaner.commits.retained": "2",
        "hoodie.keep.min.commits": "3",
        "hoodie.keep.max.commits": "4",
        "hoodie.commits.archival.batch": "1",
    }
    table.hudi_write("upsert", table.trips([4], ts=7), short_history)
    assert first not in table.timeline(), "Hudi did not archive"
    table.check_parka(first=-2)

    # The overwritten files are gone, so the first state cannot be given in full.
    with pytest.raises(parka.HistoryGoneError):
        table.open().scan(as_of=first).to_arrow()

    table.parka_write("upsert", table.trips([0, 1, 10], ts=8))
    table.check_parka(first=-2)
    table.check_hudi_snapshot()


@pytest.mark.slow
def test_generated_keys(new_table):
    table = new_table("cow", key=[])
    theirs, ours = table.trips(range(4), ts=1), table.trips(range(4), ts=2)
    table.hudi_attempt("insert", theirs)
    table.open().insert(table.to_arrow(ours))

    rows = table.hudi.read(table.path)
    assert_same_rows(rows.select(table.schema.names), theirs + ours)
    assert len(rows["_hoodie_record_key"].unique()) == len(theirs + ours)
