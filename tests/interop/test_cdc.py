"""Each engine reads the change data of the other's writes."""

import json

import pyarrow as pa
import pytest

from interop.shared_table import NO_COMPACTION, WITH_METADATA_TABLE
from support.changes import CDC_MODES, ChangeLog, cdc_options, change, log_blocks, parka_update
from support.checked_table import ALWAYS_LOG, NO_SERVICES
from support.model import Index
from support.rows import EVERY_TYPE, assert_same_rows

# Hudi gives images as JSON, and spells other types in several ways there.
PLAIN = [EVERY_TYPE.field(name) for name in ["seats", "fare", "note"]]
SCHEMA = pa.schema([("id", pa.int64()), ("ts", pa.int64()), *PLAIN, ("city", pa.string())])


def hudi_changes(table):
    options = {
        "hoodie.datasource.query.type": "incremental",
        "hoodie.datasource.query.incremental.format": "cdc",
        "hoodie.datasource.read.begin.instanttime": "0",
    }
    return [
        change(
            row["op"], row["ts_ms"], *(json.loads(row[s] or "null") for s in ("before", "after"))
        )
        for row in table.hudi.read(table.path, options).to_pylist()
    ]


def check_hudis_changes(table, log):
    """Releases before 1.1 misread some changes in tables that they wrote themselves, too."""
    replacing = table.actions("replacecommit")

    def is_read_right(found):
        if table.table_version == 6 and found["op"] == "i":
            return False  # it can lose the first row of a new file
        # They give one row of a replaced file group for each of its rows.
        return table.table_version == 9 or found["op"] != "d" or found["ts_ms"] not in replacing

    theirs, ours = (list(filter(is_read_right, c)) for c in (hudi_changes(table), log.changes))
    assert_same_rows(theirs, ours, "Hudi's changes")


@pytest.mark.parametrize("mode", CDC_MODES)
@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_hudi_reads_parkas_changes(new_table, table_type, mode):
    table = new_table(table_type, schema=SCHEMA)
    table.create(table_type, table.table_version, {**NO_SERVICES, **cdc_options(mode)})
    log = ChangeLog(table.model)

    def write(operation, rows, options=None):
        log.note(table.parka_write(operation, rows, options), operation.startswith("overwrite"))

    write("upsert", table.trips(range(8), ts=5))
    write("upsert", table.trips([0, 1, 8], ts=6) + table.trips([2], ts=1))
    write("insert", table.trips([9], ts=6))
    write("delete", table.keys([2, 3]))
    log.note(parka_update(table, [{"id": 4, "city": "oslo", "note": "partial"}]))
    write("upsert", table.trips([2, 5], ts=7), ALWAYS_LOG)  # a key returns
    write("upsert", table.trips([4, 10], ts=8))  # a small file takes a row, and its logs
    if table_type == "mor":
        table.open().compact(schedule=True)
        write("upsert", table.trips([1], ts=9))
        table.open().compact(execute=True)
    table.check_hudi_snapshot(options=WITH_METADATA_TABLE)
    log.note(table.parka_delete_where("city = 'rome'", lambda row: row["city"] == "rome"))
    write("overwrite_partitions", table.trips([0, 12], ts=1))
    write("upsert", table.trips([13], ts=1))
    log.note(table.parka_drop_partition("oslo", ("oslo",)))
    log.check(table.open())
    check_hudis_changes(table, log)


@pytest.mark.parametrize(
    ("table_type", "mode"),
    [
        ("cow", "DATA_BEFORE_AFTER"),
        ("mor", "DATA_BEFORE"),
        ("cow", "OP_KEY_ONLY"),
        pytest.param("cow", "DATA_BEFORE", marks=pytest.mark.slow),
        pytest.param("mor", "DATA_BEFORE_AFTER", marks=pytest.mark.slow),
        pytest.param("mor", "OP_KEY_ONLY", marks=pytest.mark.slow),
    ],
)
def test_parka_reads_hudis_changes(new_table, table_type, mode):
    table = new_table(table_type)
    table.hudi_options = {**cdc_options(mode), **NO_COMPACTION}
    log = ChangeLog(table.model)
    log.note(table.hudi_write("upsert", table.trips(range(6), ts=5)))
    # Hudi 0.15 forgets the payload class of a copy-on-write table, and lets any update win.
    losers = table.trips([2], ts=1) if table_type == "mor" or table.table_version > 6 else []
    log.note(table.hudi_write("upsert", table.trips([0, 1, 6], ts=6) + losers))
    log.note(table.hudi_write("delete", table.trips([0, 1, 3, 5], ts=7)))
    assert list(table.path.rglob("*.cdc"))
    log.note(table.parka_write("upsert", table.trips([0, 4, 8], ts=8)))
    log.note(table.hudi_write("overwrite_partitions", table.trips([2, 10], ts=1)), replaces=True)
    log.check(table.open())


def test_hudi_reads_moves_and_rewrites_that_change_nothing(new_table):
    table = new_table("cow", schema=SCHEMA, index=Index("global_simple"))
    table.create("cow", table.table_version, {**NO_SERVICES, **cdc_options("DATA_BEFORE_AFTER")})
    log = ChangeLog(table.model)
    log.note(table.parka_write("upsert", table.trips(range(4), ts=1)))
    log.note(parka_update(table, [{"id": 0, "city": "rome"}, {"id": 1, "city": "oslo"}]))
    # The small file is rewritten, and then has no room for a row this large.
    large = table.trips([4, 6], ts=1, note=table.rng.randbytes(40_000).hex())
    log.note(table.parka_write("upsert", large, {"hoodie.parquet.max.file.size": "16K"}))
    assert any(not log_blocks(file)[0].records() for file in table.path.rglob("*.cdc"))
    check_hudis_changes(table, log)


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_hudi_writes_to_and_cleans_parkas_table(new_table, table_type):
    table = new_table(table_type, schema=SCHEMA)
    table.create(table_type, table.table_version, {**NO_SERVICES, **cdc_options("DATA_BEFORE")})
    log = ChangeLog(table.model)
    for turn in range(4):
        log.note(table.parka_write("upsert", table.trips([0, 2 * turn + 2], ts=turn)))
    oldest = min(table.path.rglob("*.cdc"))
    statement = "update {table} set seats = 7 where id = 2"
    log.note(table.hudi_sql(statement, "upsert", table.changed([2], seats=7), WITH_METADATA_TABLE))
    log.check(table.open())
    check_hudis_changes(table, log)

    cleaning = {"hoodie.clean.automatic": "true", "hoodie.cleaner.commits.retained": "2"}
    options = {**WITH_METADATA_TABLE, **cleaning}
    log.note(table.hudi_write("upsert", table.trips([0], ts=9), options))
    assert not oldest.exists()
    assert log.check(table.open(), table.open().info().oldest_instant)
    assert table.open().verify().ok
