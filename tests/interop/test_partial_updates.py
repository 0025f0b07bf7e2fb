"""Hudi reads, builds on and compacts Parka's partial updates."""

import pyarrow as pa
import pytest

from interop.shared_table import NO_COMPACTION, TRIPS
from support.changes import ChangeLog, parka_update, partial_blocks, update_model
from support.checked_table import ALWAYS_LOG, NO_SERVICES


def update(table, ids, *names, options=None, **values):
    rows = table.trips(ids, ts=values.pop("ts", None), **values)
    rows = [{name: row[name] for name in ["id", "city", *names]} for row in rows]
    return parka_update(table, rows, {**NO_SERVICES, **(options or {})})


@pytest.mark.parametrize("block_format", ["avro", pytest.param("parquet", marks=pytest.mark.slow)])
def test_hudi_merges_partial_blocks(mor_table, block_format):
    table = mor_table
    options = {"hoodie.logfile.data.block.format": block_format}
    table.parka_write("upsert", table.trips(range(12), ts=5), options)
    update(table, [0, 1, 2, 4, 6, 8], "fare", "place", "price")
    update(table, [0, 3], "note", "ts", "tags", ts=6)
    update(table, [0, 1], "fare", fare=None)
    table.parka_write("upsert", table.trips([2], ts=7))
    update(table, [2], "counts")
    table.parka_write("delete", table.keys([4, 6]))
    table.parka_write("upsert", table.trips([6], ts=8), ALWAYS_LOG)
    update(table, [6, 10], "total", "seen")
    assert bool(partial_blocks(table)) == (table.table_version >= 8)
    table.check_both()
    table.check_hudi_snapshot(options={"hoodie.merge.use.record.positions": "false"})

    # Hudi logs a row that loses. A partial update must not bring its values to light.
    table.hudi_write("upsert", table.trips([5], ts=1) + table.trips([8], ts=9), NO_COMPACTION)
    update(table, [5, 7], "seats")
    table.check_both()
    compacting = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
    table.hudi_write("upsert", table.trips([11], ts=9), compacting)
    assert not any(file.kind == "log" for file in table.open().files())
    table.check_parka_snapshot()


@pytest.mark.parametrize("ranking", ["commit_time", "no_ordering", "plain_deletes"])
def test_hudi_merges_partial_blocks_with_deletes(new_table, ranking):
    layout = {
        "commit_time": {"event_time": False},
        "no_ordering": {"event_time": False, "ordering": None},
        # A logged delete can carry only an integer ordering value.
        "plain_deletes": {"schema": TRIPS.set(1, pa.field("ts", pa.float64()))},
    }
    table = new_table("mor", **layout[ranking])
    table.parka_write("upsert", table.trips(range(8), ts=5))
    table.parka_write("delete", table.keys([4, 6]))
    table.parka_write("upsert", table.trips([6], ts=6), ALWAYS_LOG)
    update(table, [0, 1, 6], "fare")
    update(table, [0, 2], "note", "ts", ts=7)
    table.parka_write("delete", table.keys([1, 2]))
    table.check_hudi_snapshot()
    table.parka_write("upsert", table.trips([1, 4], ts=8), ALWAYS_LOG)
    update(table, [0, 1], "day")
    table.check_both()


def test_hudis_incremental_query_reads_updates_of_whole_rows(mor_table):
    """It fails on partial blocks, its own included."""
    table = mor_table
    whole = {"hoodie.spark.sql.merge.into.partial.updates": "false"}
    first = table.parka_write("upsert", table.trips(range(4), ts=5), whole)
    table.check_hudi_changes(first, update(table, [0, 1], "note"))


def test_parka_follows_and_builds_on_hudis_partial_blocks(mor_table):
    table = mor_table
    if table.table_version < 8:
        pytest.skip("this release has no partial blocks")
    log = ChangeLog(table.model)
    log.note(table.parka_write("upsert", table.trips(range(4), ts=5)))
    table.model.update = lambda rows: update_model(table.model, rows)
    merge = (
        "merge into {table} t using batch b on t.id = b.id and t.city = b.city "
        "when matched then update set t.note = b.note, t.ts = b.ts"
    )
    log.note(table.hudi_sql(merge, "update", [{"id": 0, "ts": 6, "note": "new", "city": "oslo"}]))
    assert partial_blocks(table)
    log.note(update(table, [0, 2], "fare"))
    log.check(table.open())
    table.check_both()


def test_hudi_finds_rows_by_columns_of_different_files(mor_table):
    table = mor_table
    table.parka_write("upsert", table.trips(range(4), ts=5, seats=1, fare=1.0))
    table.open().create_index("column_stats")
    update(table, [0], "seats", seats=2)
    update(table, [0], "fare", fare=3.0)
    skipping = {"hoodie.metadata.enable": "true", "hoodie.enable.data.skipping": "true"}
    found = table.hudi.read(table.path, skipping, where="seats = 2 and fare = 3.0")
    assert found["id"].to_pylist() == [0]
