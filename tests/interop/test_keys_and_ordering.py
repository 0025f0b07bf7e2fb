"""Both engines agree on which row a key names, and on which of its versions wins."""

import datetime as dt

import pyarrow as pa
import pytest

from interop.shared_table import NO_COMPACTION
from support.checked_table import ALWAYS_LOG

NARROW = {"id": pa.int64(), "ts": pa.int64(), "note": pa.string(), "city": pa.string()}


def narrow(**columns):
    return pa.schema({**NARROW, **columns})


def record_keys(table):
    return set(table.open().scan(columns=["_hoodie_record_key"]).to_arrow()[0].to_pylist())


def take_turns(table, writers, make_rows):
    """Each writer updates the last one's new key and a key from the start, and adds a key."""
    for turn, write in enumerate(writers):
        write("upsert", make_rows({0, turn, turn + 1}, ts=turn + 1))
    table.check_both()


@pytest.fixture
def one_field_complex(new_table):
    """One key column and two partition columns make Hudi infer its complex key generator."""
    table = new_table("cow", schema=narrow(zone=pa.string()), partition_by=["city", "zone"])
    return table, lambda ids, ts: table.trips(ids, ts, zone="north")


def test_one_field_complex_key_in_a_table_that_parka_made(one_field_complex):
    table, rows = one_field_complex
    take_turns(table, [table.parka_write, table.hudi_write, table.parka_write], rows)


@pytest.mark.parametrize("encoding", ["id:1", "1"])
def test_one_field_complex_key_keeps_the_encoding_that_hudi_chose(one_field_complex, encoding):
    table, rows = one_field_complex
    if table.table_version < 9 and encoding == "id:1":
        pytest.skip("this release writes only the bare encoding")
    if table.table_version == 9 and encoding == "1":
        table.hudi_options = {
            "hoodie.write.table.version": "8",
            "hoodie.write.auto.upgrade": "false",
            "hoodie.write.complex.keygen.validation.enable": "false",
            "hoodie.write.complex.keygen.new.encoding": "true",
        }
    take_turns(table, [table.hudi_write, table.parka_write, table.hudi_write], rows)
    assert record_keys(table) == {encoding.replace("1", str(id_)) for id_ in range(4)}


def test_composite_key_and_escaped_partitions(new_table):
    schema = narrow(day=pa.date32(), label=pa.string())
    table = new_table("mor", schema=schema, key=["id", "label"], partition_by=["day", "city"])
    labels = ["a:b,c", None, "", "é"]
    cities = ["a/b", "x=y: 100%", "日本", "two words"]

    def rows(ids, ts):
        day = dt.date(2024, 1, 15)
        return [table.row(id=n, ts=ts, label=labels[n], city=cities[n], day=day) for n in ids]

    table.parka_write("upsert", rows(range(4), ts=1))
    table.hudi_write("upsert", rows(range(4), ts=2))
    table.parka_write("upsert", rows([0, 1], ts=3))
    table.check_both()


@pytest.mark.slow
@pytest.mark.parametrize("first", ["parka", "hudi"])
def test_no_partitions(new_table, first):
    table = new_table("mor", schema=narrow(), partition_by=[])
    writers = [table.parka_write, table.hudi_write]
    take_turns(table, (writers if first == "parka" else writers[::-1]) * 2, table.trips)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["parka", "hudi"])
def test_timestamp_partitions(new_table, first):
    table = new_table("cow", schema=narrow(millis=pa.int64()), partition_by=["millis"])
    generator = {
        "hoodie.datasource.write.keygenerator.class": (
            "org.apache.hudi.keygen.TimestampBasedKeyGenerator"
        ),
        "hoodie.keygen.timebased.timestamp.type": "EPOCHMILLISECONDS",
        "hoodie.keygen.timebased.output.dateformat": "yyyy/MM/dd",
        "hoodie.keygen.timebased.timezone": "UTC",
    }
    writers = [table.parka_write, table.hudi_write]
    for turn, write in enumerate((writers if first == "parka" else writers[::-1]) * 2):
        write("upsert", table.trips([0, turn + 1], ts=turn, millis=1705311000000), generator)
    table.check_parka()
    assert {file.parent for file in table.data_files()} == {table.path / "2024/01/15"}


@pytest.mark.parametrize("kind", [pa.int64(), pa.string()], ids=["bigint", "string"])
@pytest.mark.parametrize("table_type", [pytest.param("cow", marks=pytest.mark.slow), "mor"])
def test_deleted_keys_come_back_with_a_higher_or_a_lower_value(new_table, table_type, kind):
    table = new_table(table_type, schema=narrow(ts=kind), partition_by=[])
    value = str if kind == pa.string() else int

    table.parka_write("upsert", table.trips(range(10), value(5)))
    table.parka_write("delete", table.keys([0, 1]))
    table.parka_write("delete", table.trips([2, 3], value(6)) + table.trips([4], value(4)))
    table.check_both()
    again = table.trips([0, 2], value(9)) + table.trips([1, 3], value(1))
    table.parka_write("upsert", again, ALWAYS_LOG)
    table.check_both()

    table.hudi_options = NO_COMPACTION
    table.hudi_write("upsert", table.trips([0, 1, 2, 3], value(2)))
    table.hudi_write("delete", table.trips([5, 6], value(7)))
    table.parka_write("upsert", table.trips([5], value(9)) + table.trips([6], value(1)))
    table.check_both()


def test_a_lower_value_wins_under_commit_time_ordering(new_table):
    table = new_table("mor", schema=narrow(), partition_by=[], event_time=False)
    for ts in [9, 8, 7]:
        table.parka_write("upsert", table.trips([0, ts], ts), ALWAYS_LOG)
    table.check_both()
    table.hudi_write("upsert", table.trips([9], ts=1))
    table.parka_write("delete", table.trips([0], ts=1))
    table.check_both()
