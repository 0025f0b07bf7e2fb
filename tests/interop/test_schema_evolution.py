"""Each engine reads and writes a table whose columns the other has changed."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import parka
from interop.shared_table import QUICK
from parka import AddColumn, CommentColumn, DropColumn, MoveColumn, RenameColumn, RetypeColumn
from support.checked_table import ALWAYS_LOG, NO_SERVICES

BY_ID = {"hoodie.schema.on.read.enable": "true"}
# Otherwise 1.0.2 matches the columns of logs by name.
OLD_READER = {"hoodie.file.group.reader.enabled": "false"}
SKIPPING = {
    **BY_ID,
    "hoodie.metadata.enable": "true",
    "hoodie.enable.data.skipping": "true",
    "hoodie.metadata.index.column.stats.enable": "true",
    "hoodie.fileIndex.dataSkippingFailureMode": "strict",
}
ALTERING = {**SKIPPING, "hoodie.datasource.write.schema.allow.auto.evolution.column.drop": "true"}

BEFORE = pa.schema(
    [
        *[("id", pa.int64()), ("ts", pa.int64()), ("b", pa.int32()), ("c", pa.int32())],
        *[("price", pa.decimal128(6, 2)), ("note", pa.string()), ("day", pa.string())],
        ("stop", pa.struct([("x", pa.int32()), ("y", pa.string())])),
        ("city", pa.string()),
    ]
)
CHANGES = [
    DropColumn("c"),
    RenameColumn("b", "c"),
    DropColumn("note"),
    AddColumn("note", pa.string(), after="ts"),
    RetypeColumn("price", pa.decimal128(12, 4)),
    RetypeColumn("day", pa.date32()),
    RenameColumn("stop.y", "name"),
    RetypeColumn("stop.x", pa.int64()),
    MoveColumn("stop.name", first=True),
    CommentColumn("c", "was b"),
]
STATEMENTS = [
    "drop column c",
    "rename column b to c",
    "drop column note",
    "add columns (note string comment 'again' after ts)",
    "alter column price type decimal(12,4)",
    "alter column day type date",
    "rename column stop.y to name",
    "alter column stop.x type bigint",
]


@pytest.fixture(autouse=True)
def row_by_row(hudi, fresh_settings):
    if hudi.release.table_version < 9:  # it cannot convert nested columns there
        hudi.sql("set spark.sql.parquet.enableVectorizedReader=false")


def reader_of(hudi):
    return OLD_READER if hudi.release.version == "1.0.2" else {}


def fixed(id_, ts):
    return {"id": id_, "ts": ts, "city": f"city{id_ % 2}", "price": Decimal("12.34") + id_}


def old_rows(ids, ts):
    own = {"note": "gone", "day": "2024-02-29", "stop": {"x": ts, "y": "old"}}
    rows = [{**fixed(i, ts), "b": 10 * ts + i, "c": 90 + i, **own} for i in ids]
    return pa.Table.from_pylist(rows, BEFORE)


def evolved(id_, ts, name="old", note=None):
    """What a row of `old_rows` becomes."""
    own = {"note": note, "day": datetime.date(2024, 2, 29), "stop": {"x": ts, "name": name}}
    return {**fixed(id_, ts), "c": 10 * ts + id_, **own}


def as_rows(found):
    names = [name for name in found.schema.names if not name.startswith("_hoodie_")]
    return found.select(names).sort_by("id").to_pylist()


def check_both(hudi, table, expected):
    assert as_rows(table.scan().to_arrow()) == expected
    assert as_rows(hudi.read(table.path, {**BY_ID, **reader_of(hudi)})) == expected


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_hudi_reads_and_writes_a_table_that_parka_altered(hudi, tmp_path, table_type):
    version, options = hudi.release.table_version, {**NO_SERVICES, **ALWAYS_LOG}
    table = parka.Table.create(
        tmp_path / "trips", BEFORE, "id", "ts", "city", table_type, version, options=options
    )
    table.create_index("column_stats")
    table.upsert(old_rows(range(4), 1))
    before = table.upsert(old_rows([1], 2))
    table.alter(*CHANGES)
    rows = [evolved(0, 1), evolved(1, 2), evolved(2, 1), evolved(3, 1)]
    check_both(hudi, table, rows)

    def skipping(where, **more):
        found = hudi.read(table.path, {**SKIPPING, **reader_of(hudi), **more}, where)
        return [row["id"] for row in as_rows(found)]

    assert skipping("c = 12 and price = 14.34 and note is null and day = date '2024-02-29'") == [2]
    assert skipping("c = 92", **{"as.of.instant": before.instant}) == [2]

    rows[0] = evolved(0, 3, "new", "Parka's")
    table.upsert([rows[0]])
    # Hudi is not told to go by id here: the table's properties say so.
    rows[3] = evolved(3, 4, "new", "Hudi's")
    batch = pa.Table.from_pylist([rows[3]], table.schema)
    hudi.write(table.path, batch, "upsert", {**QUICK, **reader_of(hudi)})
    assert as_rows(table.scan().to_arrow()) == rows
    assert table.schema.field("c").metadata == {b"comment": b"was b"}
    if table_type == "mor":
        table.compact()
    check_both(hudi, table, rows)


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_parka_reads_and_writes_a_table_that_hudi_altered(hudi, tmp_path, table_type):
    name, path = f"altered_{table_type}", tmp_path / "trips"
    hudi.sql(
        f"create table {name} (id bigint, ts bigint, b int, c int, price decimal(6,2), note string,"
        " day string, stop struct<x: int, y: string>, city string) using hudi"
        f" partitioned by (city) location '{path}'"
        f" tblproperties (type '{table_type}', primaryKey 'id', preCombineField 'ts')"
    )
    hudi.write(path, old_rows(range(4), 1), "upsert", QUICK)
    table = parka.Table(path, {**NO_SERVICES, **ALWAYS_LOG})
    before = table.upsert(old_rows([1], 2))
    # Hudi's ALTER leaves these records as they are.
    table.create_index("column_stats" if hudi.release.table_version == 6 else "partition_stats")
    for statement in STATEMENTS:
        hudi.sql(f"alter table {name} {statement}", ALTERING)
    rows = [evolved(0, 1), evolved(1, 2), evolved(2, 1), evolved(3, 1)]
    assert as_rows(table.scan().to_arrow()) == rows
    for where, ids in [("c = 12", [2]), ("note is null and price = 15.34", [3])]:
        assert table.scan(filter=where).to_arrow()["id"].to_pylist() == ids
    assert table.schema.field("note").metadata == {b"comment": b"again"}
    assert table.scan(as_of=before, filter="c = 92").to_arrow()["b"].to_pylist() == [12]

    rows[2] = evolved(2, 3, "new", "Parka's")
    table.upsert([rows[2]])
    assert table.scan(filter="c = 10").to_arrow()["id"].to_pylist() == [0]
    table.alter(RenameColumn("c", "b"))
    rows = [{"b" if name == "c" else name: value for name, value in row.items()} for row in rows]
    check_both(hudi, table, rows)
    if hudi.release.table_version == 6:
        assert [finding.kind for finding in table.verify().findings] == ["stale_index"]
        table.repair()
    assert table.verify().findings == []


def test_hudi_alters_and_compacts_after_parka_has_altered(hudi, tmp_path):
    version, options = hudi.release.table_version, {**NO_SERVICES, **ALWAYS_LOG}
    table = parka.Table.create(
        tmp_path / "trips", BEFORE, "id", "ts", "city", "mor", version, options=options
    )
    table.upsert(old_rows(range(2), 1))
    table.upsert(old_rows([1], 2))
    table.alter(*CHANGES)
    table.rename("rides")
    table.set_properties({"type": "a label"})
    hudi.sql(f"create table rides using hudi location '{table.path}'")
    hudi.sql("alter table rides add columns (b int)", {**ALTERING, **QUICK})
    due = {"hoodie.compact.inline.max.delta.commits": "1", **reader_of(hudi)}
    listed = ",".join(f"{name}={value}" for name, value in due.items())
    hudi.sql(
        f"call run_compaction(op => 'run', table => 'rides', options => '{listed}')",
        {**BY_ID, **QUICK},
    )
    assert table.timeline()[-1].operation == "compact"
    check_both(hudi, table, [{**evolved(0, 1), "b": None}, {**evolved(1, 2), "b": None}])


def test_parka_follows_a_hudi_writer_that_goes_by_name(hudi, tmp_path):
    path, version = tmp_path / "trips", hudi.release.table_version
    parka.write(path, old_rows([0], 1), key="id", partition_by="city", table_version=version)
    table = parka.Table(path)
    table.alter(*CHANGES)
    # As in a table that Hudi altered.
    properties = path / ".hoodie/hoodie.properties"
    properties.write_text(properties.read_text().replace("hoodie.schema.on.read.enable=true", ""))
    rows = [{**evolved(0, 1), "b": None}, {**evolved(1, 2), "b": 7}]
    wider = table.schema.append(pa.field("b", pa.int32()))
    hudi.write(path, pa.Table.from_pylist(rows[1:], wider), "bulk_insert", QUICK)
    assert as_rows(table.scan().to_arrow()) == rows
    table.upsert([rows[0]])
    check_both(hudi, table, rows)


def test_hudis_partial_updates_follow_their_columns(hudi, tmp_path):
    if hudi.release.table_version < 8:
        pytest.skip("this release writes no partial updates")
    path, version = tmp_path / "trips", hudi.release.table_version
    table = parka.Table.create(path, BEFORE, "id", "ts", "city", "mor", version)
    table.upsert(old_rows([0, 2], 1))
    hudi.sql(f"create table partial using hudi location '{path}'")
    for id_, column in [(0, "b"), (2, "c")]:
        hudi.sql(
            "merge into partial t using batch s on t.id = s.id"
            f" when matched then update set t.{column} = s.{column}, t.ts = s.ts",
            {**QUICK, "hoodie.parquet.small.file.limit": "0"},
            batch=old_rows([id_], 2),
        )
    assert len(table.files()) == 3
    table.alter(*CHANGES)
    rows = [{**evolved(0, 1), "ts": 2, "c": 20}, {**evolved(2, 1), "ts": 2}]
    check_both(hudi, table, rows)
