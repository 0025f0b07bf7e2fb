"""Partial updates: the columns that an update lacks keep their values."""

import json

import pyarrow as pa
import pytest

import parka
from support.changes import (
    SCHEMA_HEADER,
    RandomWrites,
    cdc_options,
    parka_update,
    partial_blocks,
)
from support.checked_table import ALWAYS_LOG, NO_SERVICES, CheckedTable
from support.model import INDEXES, SIMPLE, Counts
from support.rows import EVERY_TYPE, assert_same_rows
from support.small_table import SmallTable

VALUES = [EVERY_TYPE.field(name) for name in ["seats", "fare", "note", "tags", "place"]]
SCHEMA = pa.schema([("id", pa.int64()), ("ts", pa.int64()), *VALUES, ("city", pa.string())])
LAYOUT = {"key": ["id"], "ordering": "ts", "partition_by": ["city"]}
KINDS = [("cow", 9), ("mor", 9), ("mor", 8), ("mor", 6)]
WEIGHTS = {"update": 6, "upsert": 3, "delete": 1, "service": 2}
SMALL_ROW_GROUPS = {"parka.row.group.rows": 4}


def create(path, table_type, version, options=None, **layout):
    table = CheckedTable(path, SCHEMA, **LAYOUT, **layout)
    return table.create(table_type, version, {**NO_SERVICES, **(options or {})})


def stored(table):
    return sorted(table.scan().to_arrow().to_pylist(), key=repr)


@pytest.mark.parametrize("event_time", [True, False])
@pytest.mark.parametrize(("table_type", "version"), KINDS)
def test_updates_among_other_writes(tmp_path, table_type, version, event_time):
    table = create(tmp_path, table_type, version, SMALL_ROW_GROUPS, event_time=event_time, seed=1)
    for _ in RandomWrites(table).run(25, **WEIGHTS):
        table.check_parka_snapshot()
    table.check_parka(first=-6)
    is_partial = table_type == "mor" and version >= (8 if event_time else 9)
    assert bool(partial_blocks(table)) == is_partial


@pytest.mark.parametrize("index", [i for i in INDEXES if i != SIMPLE], ids=str)
@pytest.mark.parametrize(("table_type", "version"), [("cow", 6), ("mor", 9)])
def test_updates_under_each_index(tmp_path, table_type, version, index):
    if not index.suits(table_type, version):
        pytest.skip("no such table")
    options = {"hoodie.bucket.index.num.buckets": 2} if index.is_bucketed else {}
    table = create(tmp_path, table_type, version, options, index=index, seed=2)
    for _ in RandomWrites(table).run(14, **WEIGHTS):
        table.check_parka_snapshot()
    assert table.open().verify_indexes().ok


@pytest.mark.parametrize(
    "options",
    [{"hoodie.logfile.data.block.format": "parquet"}, {"hoodie.table.base.file.format": "ORC"}],
    ids=["parquet_logs", "orc"],
)
def test_updates_in_other_file_formats(tmp_path, options):
    table = create(tmp_path, "mor", 9, options, seed=3)
    for _ in RandomWrites(table).run(12, **WEIGHTS):
        table.check_parka_snapshot()


@pytest.mark.parametrize(("table_type", "version"), [("cow", 9), ("mor", 9), ("mor", 6)])
def test_statistics_and_secondary_indexes_follow_updates(tmp_path, table_type, version):
    table = create(tmp_path, table_type, version, seed=4)
    handle, writes = table.open(), RandomWrites(table, strays=0)
    handle.create_index("column_stats")
    if version == 9:
        handle.create_index("partition_stats")
        handle.create_index("record_index")
        handle.create_index("secondary_index", "note")
    for _ in writes.run(14, **WEIGHTS):
        # Two columns of a row may come from different files.
        rows = [r for r in table.model.snapshot() if None not in (r["seats"], r["fare"], r["note"])]
        for row in table.rng.sample(rows, min(3, len(rows))):
            for names in (["seats", "fare"], ["note"]):
                literals = {n: str(row[n]).replace("'", "''") for n in names}
                where = " and ".join(f"{n} = '{literals[n]}'" for n in names)
                expected = [
                    {"id": r["id"]}
                    for r in table.model.snapshot()
                    if all(r[n] == row[n] for n in names)
                ]
                assert_same_rows(handle.scan("id", where).to_arrow(), expected, where)
    assert handle.verify_indexes().ok
    assert bool(partial_blocks(table)) == ((table_type, version) == ("mor", 9))


def test_a_partial_block_has_the_given_columns_and_the_stored_ordering_value(tmp_path):
    table = SmallTable(tmp_path, "mor", 9)
    table.write(range(4))
    table.write([2])
    parka_update(table, [{"id": n, "city": "oslo", "note": None} for n in (0, 2)])
    [block] = partial_blocks(table)
    names = [field["name"] for field in json.loads(block.headers[SCHEMA_HEADER])["fields"]]
    assert names[5:] == ["id", "ts", "note", "city"]
    assert [(r["id"], r["ts"], r["note"]) for r in block.records()] == [(0, 1, None), (2, 2, None)]
    table.check_parka()


def test_under_commit_time_no_deleted_key_is_logged_again_after_a_partial_block(tmp_path):
    """Hudi could not read the slice."""
    table = SmallTable(tmp_path, "mor", 9, event_time=False)
    table.write([0, 2])
    parka_update(table, [{"id": 0, "city": "oslo", "note": "x"}])
    table.write([2], "delete")
    table.write([2])
    assert [file.kind for file in table.open().files()] == ["base"]
    table.check_parka()


@pytest.mark.parametrize(
    "spec",
    [
        {"options": {"hoodie.spark.sql.merge.into.partial.updates": False}},
        {"options": cdc_options("DATA_BEFORE")},
        {"index": "global_simple"},
        {"options": {"hoodie.populate.meta.fields": False}},
        {
            "buckets": 1,
            "options": {"hoodie.write.concurrency.mode": "NON_BLOCKING_CONCURRENCY_CONTROL"},
        },
    ],
    ids=["option", "cdc", "global", "no_meta_columns", "non_blocking"],
)
def test_whole_rows_are_logged_where_hudi_needs_them(tmp_path, spec):
    parka.write(tmp_path, {"id": [1, 2], "a": [1, 2], "b": [1, 2]}, key="id", type="mor", **spec)
    table = parka.Table(tmp_path)
    assert table.update({"id": [2], "a": [7]}).updated == 1
    assert stored(table) == [{"id": 1, "a": 1, "b": 1}, {"id": 2, "a": 7, "b": 2}]
    logs = CheckedTable(tmp_path, SCHEMA, **LAYOUT)
    assert logs.log_files() and not partial_blocks(logs)


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_one_of_two_partition_columns_moves_a_row(tmp_path, table_type):
    rows = {"id": [1, 2], "x": ["a", "a"], "y": ["p", "q"], "v": [10, 20]}
    layout = {"key": "id", "partition_by": ["x", "y"], "index": "global_simple"}
    parka.write(tmp_path, rows, type=table_type, **layout)
    table = parka.Table(tmp_path)
    commit = table.update({"id": [1, 2, 3], "x": ["a", "b", "b"]})
    assert Counts.of(commit) == Counts(updated=2, skipped=1)
    assert_same_rows(
        table.scan(["_hoodie_partition_path", "v"]).to_arrow(),
        [{"_hoodie_partition_path": "a/p", "v": 10}, {"_hoodie_partition_path": "b/q", "v": 20}],
    )


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_rows_that_share_a_key_keep_their_own_values(tmp_path, table_type):
    rows = {"id": [1, 1], "a": [1, 2], "b": [1, 2]}
    parka.write(tmp_path, rows, "insert", key="id", type=table_type)
    table = parka.Table(tmp_path)
    assert table.update({"id": [1], "a": [9]}).updated == 2
    assert stored(table) == [{"id": 1, "a": 9, "b": 1}, {"id": 1, "a": 9, "b": 2}]


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_a_table_without_a_key_is_updated_by_its_record_keys(tmp_path, table_type):
    parka.write(tmp_path, {"a": [1, 2], "b": [1, 2]}, "insert", type=table_type)
    table = parka.Table(tmp_path)
    [key] = table.scan("_hoodie_record_key", "a = 2").to_arrow()[0].to_pylist()
    assert table.update({"_hoodie_record_key": [key], "b": [5]}).updated == 1
    assert stored(table) == [{"a": 1, "b": 1}, {"a": 2, "b": 5}]
    with pytest.raises(parka.InvalidInputError, match="_hoodie_record_key"):
        table.update({"b": [6]})


@pytest.mark.parametrize(("table_type", "version"), [("cow", 9), ("mor", 9), ("mor", 6)])
def test_an_update_keeps_what_a_rival_has_just_written(tmp_path, table_type, version):
    layout = {"key": "id", "type": table_type, "table_version": version, "options": ALWAYS_LOG}
    parka.write(tmp_path, {"id": [1], "a": [0], "b": [0]}, **layout)
    table = parka.Table(tmp_path)

    def batches():
        yield pa.record_batch({"id": [1], "a": [1]})
        table.upsert({"id": [1], "a": [2], "b": [2], "c": [2]})

    table.update(batches())
    assert stored(table) == [{"id": 1, "a": 1, "b": 2, "c": 2}]


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ({"city": ["oslo"], "note": ["x"]}, "key column 'id'"),
        ({"id": [1], "note": ["x"]}, "partition column 'city'"),
        ({"id": [1], "city": ["oslo"], "nite": ["x"]}, "no column 'nite'"),
        ({"id": [1], "city": ["oslo"], "ts": pa.nulls(1, pa.int64())}, "ordering value is null"),
        ({"id": [1], "city": ["oslo"], "seats": [2**40]}, "'seats'"),
        ({"id": [1], "city": ["oslo"], "place": [{"lat": 1.0}]}, "'place.zone'"),
        (
            {"id": [1], "city": ["oslo"], "place": [{"lat": 1.0, "zone": None, "lon": 1.0}]},
            "no column 'place.lon'",
        ),
    ],
)
def test_bad_updates_are_refused_by_name(tmp_path, data, named):
    table = create(tmp_path, "mor", 9, {"hoodie.write.set.null.for.missing.columns": True})
    table.parka_write("upsert", [table.row(id=1, ts=1, city="oslo")])
    with pytest.raises(parka.InvalidInputError, match=named):
        table.open().update(pa.table(data))
    table.check_parka()


def test_an_update_creates_no_table(tmp_path):
    with pytest.raises(parka.TableNotFoundError):
        parka.write(tmp_path / "t", {"id": [1]}, "update", key="id")
    assert not (tmp_path / "t").exists()


def test_the_update_command(tmp_path, parka_cli):
    table = tmp_path / "t"
    parka_cli("upsert", table, "-", "--key", "id", stdin="id,a,b\n1,x,10\n2,y,20\n")
    result = parka_cli("update", table, "-", "--json", stdin="ID,b\n1,\n2,21\n3,30\n")
    assert {"updated": 2, "skipped": 1}.items() <= json.loads(result.stdout).items()
    assert parka_cli("read", table).stdout == "id,a,b\n1,x,\n2,y,21\n"

    # A file that lacks a column of the others would erase its values.
    (tmp_path / "1.csv").write_text("id,a\n1,z\n")
    (tmp_path / "2.csv").write_text("id,b\n2,22\n")
    result = parka_cli("update", table, tmp_path / "1.csv", tmp_path / "2.csv")
    assert result.returncode == 1 and "is missing" in result.stderr


@pytest.mark.parametrize("plan", [None, "compact", "cluster"])
def test_the_first_alter_compacts_the_groups_with_partial_blocks(tmp_path, plan):
    number = pa.field("n", pa.int32(), nullable=False)
    schema = pa.schema([("id", pa.int64()), ("part", pa.int64()), number, ("v", pa.int32())])
    table = parka.Table.create(tmp_path, schema, "id", None, "part", "mor", options=NO_SERVICES)
    rows = [{"id": i, "part": i, "n": 7, "v": 0} for i in range(2)]
    first = table.upsert(rows)
    table.update([{"id": 0, "part": 0, "v": 1}])
    if plan:
        getattr(table, plan)(schedule=True)
    table.upsert([rows[1]])

    with pytest.raises(parka.InvalidArgumentError):
        table.alter(parka.DropColumn("id"))
    assert sum(".log." in file.path for file in table.files()) == 2
    table.alter(parka.RetypeColumn("n", pa.string()), parka.RenameColumn("v", "w"))
    assert not [file for file in table.files() if ".log." in file.path and file.partition == "0"]
    assert plan or any(".log." in file.path for file in table.files())
    old, other = ({"id": i, "part": i, "n": "7", "w": 0} for i in range(2))
    assert stored(table) == [old | {"w": 1}, other]
    change = table.changes(first, cdc=True).to_arrow().to_pylist()[0]
    assert (change["before"], change["after"]) == (old, old | {"w": 1})
    assert table.verify().findings == []


@pytest.mark.parametrize("options", [{}, cdc_options("DATA_BEFORE_AFTER")])
@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_updates_beyond_the_memory_budget(tmp_path, table_type, options):
    def columns(count, **values):
        given = {name: pa.repeat(value, count) for name, value in values.items()}
        return pa.table({"id": range(count), "part": [i % 2 for i in range(count)], **given})

    rows = columns(30_000, a="a", b="b")
    options = {**NO_SERVICES, **options}
    parka.Table.create(tmp_path, rows.schema, "id", None, "part", table_type, options=options)
    table = parka.Table(tmp_path, {"parka.memory": "1M"})
    table.upsert(rows)
    whole = table.upsert(columns(30_000, a="c" * 100, b="d" * 100))
    table.update(columns(30_000, a="e" * 100))
    expected = columns(30_000, a="e" * 100, b="d" * 100)
    assert table.scan().to_arrow().sort_by("id").equals(expected)
    after = table.changes(whole, cdc=True).to_arrow()["after"]
    assert pa.Table.from_struct_array(after).sort_by("id").equals(expected)
    table.alter(parka.RenameColumn("a", "z"))
    assert table.scan(["z", "b"]).to_arrow().columns == expected.select(["a", "b"]).columns
