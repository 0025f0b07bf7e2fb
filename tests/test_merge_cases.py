"""Short histories that lakehouse writers are known to get wrong. `a@5` is key a, ordered 5."""

import itertools

import pyarrow as pa
import pytest

import parka
from support.checked_table import ALWAYS_LOG, CheckedTable
from support.crash import crash_while_upserting

SCHEMA = pa.schema({"k": pa.string(), "ts": pa.int64(), "v": pa.string()})


@pytest.fixture(params=["cow", "mor"])
def table_type(request):
    return request.param


@pytest.fixture(params=[6, 8, 9])
def table_version(request):
    return request.param


@pytest.fixture
def create(tmp_path, table_type, table_version):
    def create(schema=SCHEMA, options=None, table_version=table_version, **layout):
        return parka.Table.create(
            tmp_path / "t",
            schema,
            key="k",
            ordering="ts",
            type=table_type,
            table_version=table_version,
            options={**ALWAYS_LOG, **(options or {})},
            **layout,
        )

    return create


def batch(*rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=False)) for row in rows])


def rows_of(table, **query):
    rows = table.scan(columns=SCHEMA.names, **query).to_arrow().to_pylist()
    return sorted(tuple(row.values()) for row in rows)


@pytest.mark.parametrize("one_batch", [False, True])
def test_a9_a8_a7_leaves_a9(create, one_batch):
    table = create()
    rows = [("a", 9, "nine"), ("a", 8, "eight"), ("a", 7, "seven")]
    for written in [rows] if one_batch else [[row] for row in rows]:
        table.upsert(batch(*written))
    assert rows_of(table) == [("a", 9, "nine")]


def test_a9_a8_a7_leaves_a9_over_an_older_base_row(create):
    table = create()
    for ts in [1, 9, 8, 7]:
        table.upsert(batch(("a", ts, str(ts))))
    assert rows_of(table) == [("a", 9, "9")]


@pytest.mark.parametrize("one_batch", [False, True])
def test_a5_twice_leaves_the_second(create, one_batch):
    table = create()
    rows = [("a", 5, "first"), ("a", 5, "second")]
    for written in [rows] if one_batch else [[row] for row in rows]:
        table.upsert(batch(*written))
    assert rows_of(table) == [("a", 5, "second")]


@pytest.mark.parametrize("operation", ["insert", "upsert"])
@pytest.mark.parametrize("ts_again", [1, 5, 9])
@pytest.mark.parametrize("delete", [("a",), ("a", 6)], ids=["plain", "ordered"])
def test_insert_delete_insert_leaves_the_row(create, operation, ts_again, delete):
    table = create()
    write = getattr(table, operation)
    write(batch(("a", 5, "first"), ("b", 5, "other")))
    table.delete(batch(delete))
    assert rows_of(table) == [("b", 5, "other")]
    write(batch(("a", ts_again, "again")))
    assert rows_of(table) == [("a", ts_again, "again"), ("b", 5, "other")]
    table.upsert(batch(("a", 10, "last")))
    assert rows_of(table) == [("a", 10, "last"), ("b", 5, "other")]


def test_deletes_work_with_a_string_ordering_column(create):
    table = create(SCHEMA.set(1, pa.field("ts", pa.string())))
    table.upsert(batch(*[(key, "2024-05-01", "x") for key in "abcd"]))
    table.delete(batch(("a",)))
    table.delete(batch(("b", "2024-06-01"), ("c", "2024-05-01"), ("d", "2024-04-01")))
    assert rows_of(table) == [("d", "2024-05-01", "x")]


@pytest.mark.parametrize("table_type", ["mor"])
def test_an_empty_log_file_hides_no_later_one(create, tmp_path):
    table = create()
    table.upsert(batch(("a", 1, "base"), ("b", 1, "base")))
    table.upsert(batch(("a", 2, "logged")))
    [first] = (tmp_path / "t").glob(".*.log.*")
    # What a writer leaves when it dies between creating its log and filling it.
    first.with_name(first.name.replace(".log.1_", ".log.2_")).touch()
    assert rows_of(table) == [("a", 2, "logged"), ("b", 1, "base")]

    table.upsert(batch(("b", 3, "later")))
    assert rows_of(table) == [("a", 2, "logged"), ("b", 3, "later")]


@pytest.mark.parametrize("partitions", [False, True])
def test_a_read_from_before_an_overwrite_gives_the_old_rows_once(create, partitions):
    table = create(partition_by="v")
    table.upsert(batch(("a", 1, "x"), ("b", 1, "y")))
    before = table.upsert(batch(("a", 2, "x"))).instant
    table.overwrite(batch(("a", 0, "x"), ("c", 0, "x")), partitions=partitions)
    assert rows_of(table, as_of=before) == [("a", 2, "x"), ("b", 1, "y")]
    untouched = [("b", 1, "y")] if partitions else []
    assert rows_of(table) == [("a", 0, "x"), *untouched, ("c", 0, "x")]


@pytest.mark.parametrize("record_key", ["k:a", "a"])
def test_a_complex_key_with_one_field_stays_one_row(create, tmp_path, table_version, record_key):
    # Like Hudi, the first writer leaves no note of its encoding: the stored keys alone tell.
    # A version 9 table has bare keys only if it was upgraded.
    upgraded = table_version == 9 and record_key == "a"
    generator = {"hoodie.datasource.write.keygenerator.type": "COMPLEX"}
    create(options=generator, table_version=8 if upgraded else table_version, partition_by="v")
    bare = {"hoodie.write.complex.keygen.new.encoding": str(record_key == "a").lower()}
    parka.Table(tmp_path / "t", options=bare).upsert(batch(("a", 1, "x")))
    if upgraded:
        properties = tmp_path / "t" / ".hoodie" / "hoodie.properties"
        properties.write_text(properties.read_text().replace("table.version=8", "table.version=9"))

    table = parka.Table(tmp_path / "t")
    assert table.upsert(batch(("a", 2, "x"))).updated == 1
    assert rows_of(table) == [("a", 2, "x")]
    assert table.scan(meta=True).to_arrow()["_hoodie_record_key"].to_pylist() == [record_key]
    assert table.get(["a"]).to_arrow().num_rows == 1
    assert table.delete(batch(("a", 2, "x"))).deleted == 1


def test_the_next_write_rolls_back_a_killed_one(tmp_path, table_type, table_version):
    schema = SCHEMA.append(pa.field("blob", pa.binary()))
    table = CheckedTable(tmp_path / "t", schema, key=["k"], ordering="ts", partition_by=["v"])
    table.create(table_type, table_version)

    def rows(keys, ts):
        return [table.row(k=k, ts=ts, v=v) for k, v in itertools.product(keys, "xy")]

    table.parka_write("upsert", rows("ab", ts=1))
    crash_while_upserting(table, rows("abc", ts=9), "blob")
    table.check_parka_snapshot()
    table.parka_write("upsert", rows("ac", ts=2))
    table.check_parka()
    assert all(entry.state == "completed" for entry in table.open().timeline())
