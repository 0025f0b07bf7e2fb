"""The Python package: what it accepts, what it returns and how it fails."""

import dataclasses
import datetime as dt
import itertools
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import parka

SCHEMA = pa.schema({"id": pa.int64(), "ts": pa.int64(), "city": pa.string(), "fare": pa.float64()})
STORED = {1: 10.0, 2: 20.0, 3: 30.0}
CHANGE = {"id": [2, 4], "ts": [2, 2], "city": ["lima", "oslo"], "fare": [21.0, 40.0]}
CHANGED = {1: 10.0, 2: 21.0, 3: 30.0, 4: 40.0}


@pytest.fixture
def table(tmp_path):
    table = parka.Table.create(tmp_path / "t", SCHEMA, key="id", ordering="ts", partition_by="city")
    cities = ["lagos", "lima", "lima"]
    table.upsert({"id": [1, 2, 3], "ts": [1, 1, 1], "city": cities, "fare": [10.0, 20.0, 30.0]})
    return table


def fares(scan):
    rows = pa.table(scan).to_pylist()
    result = {row["id"]: row["fare"] for row in rows}
    assert len(result) == len(rows)
    return result


def connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def reader_of(batches):
    return pa.RecordBatchReader.from_batches(SCHEMA, batches)


def as_csv(folder, separator=","):
    pd.DataFrame(CHANGE).to_csv(folder / "rows.csv", index=False, sep=separator)
    return folder / "rows.csv"


def as_scan(folder):
    parka.write(folder / "other", CHANGE, key="id")
    return parka.Table(folder / "other").scan()


DATA = {
    "table": lambda _: pa.table(CHANGE),
    "batch": lambda _: pa.record_batch(CHANGE),
    "generator reader": lambda _: reader_of(b for b in pa.table(CHANGE).to_batches(1)),
    "batches": lambda _: iter(pa.table(CHANGE).to_batches(1)),
    "pandas": lambda _: pd.DataFrame(CHANGE),
    "pandas, unnamed index": lambda _: pd.DataFrame(CHANGE, index=[9, 3]),
    "pandas, named index": lambda _: pd.DataFrame(CHANGE).set_index("id"),
    "pandas, index and column": lambda _: pd.DataFrame(CHANGE).set_index("id", drop=False),
    "pandas, mixed index": lambda _: pd.DataFrame(CHANGE).set_index("id", append=True),
    "polars": lambda _: pl.DataFrame(CHANGE),
    "duckdb": lambda _: connect().from_arrow(pa.table(CHANGE)),
    "scan": as_scan,
    "dict of lists": lambda _: CHANGE,
    "list of dicts": lambda _: pa.table(CHANGE).to_pylist(),
    "generator of dicts": lambda _: iter(pa.table(CHANGE).to_pylist()),
    "path": as_csv,
    "path as text": lambda folder: str(as_csv(folder)),
    "list of paths": lambda folder: [as_csv(folder)],
    "files": lambda folder: parka.InputFiles(as_csv(folder, "~"), format="csv", delimiter="~"),
}


@pytest.mark.parametrize("kind", DATA)
def test_every_kind_of_data_is_accepted(table, tmp_path, kind):
    commit = table.upsert(DATA[kind](tmp_path))
    assert (commit.inserted, commit.updated, commit.deleted, commit.skipped) == (1, 1, 0, 0)
    assert fares(table.scan()) == CHANGED
    assert table.schema.names == SCHEMA.names


def test_dicts_keep_columns_that_the_first_lacks(tmp_path):
    parka.write(tmp_path / "t", [{"id": 1}, {"id": 2, "tip": 5}], key="id")
    rows = parka.Table(tmp_path / "t").scan().to_arrow().sort_by("id")
    assert rows.to_pydict() == {"id": [1, 2], "tip": [None, 5]}


def test_dicts_fill_map_columns(tmp_path):
    schema = {"id": pa.int64(), "tags": pa.map_(pa.string(), pa.int64())}
    table = parka.Table.create(tmp_path / "t", schema, key="id")
    table.upsert([{"id": 1, "tags": {"a": 1}}, {"id": 2, "tags": {"b": None}}])
    tags = table.scan().to_arrow().sort_by("id")["tags"].to_pylist()
    assert tags == [[("a", 1)], [("b", None)]]


def test_a_write_of_nothing_makes_no_commit(table):
    commit = table.upsert([])
    assert commit == parka.Commit(None, 0, 0, 0, 0, 0, 0)
    with pytest.raises(parka.InvalidArgumentError, match="no instant"):
        table.scan(as_of=commit)


def test_a_table_can_be_written_from_its_own_scan(table):
    assert table.delete(table.scan(filter="fare > 15")).deleted == 2
    assert fares(table.scan()) == {1: 10.0}


NEW = [{"id": 5, "ts": 1, "city": "lima", "fare": 50.0}]


@pytest.mark.parametrize(
    ("write", "after"),
    [
        (lambda t: t.insert(NEW), STORED | {5: 50.0}),
        (lambda t: t.bulk_insert(NEW, sort_by="fare"), STORED | {5: 50.0}),
        (lambda t: t.overwrite(NEW), {5: 50.0}),
        (lambda t: t.overwrite(NEW, partitions=True), {1: 10.0, 5: 50.0}),
        (lambda t: t.delete([{"id": 2, "city": "lima"}]), {1: 10.0, 3: 30.0}),
        (lambda t: t.delete(where="fare > 15"), {1: 10.0}),
        (lambda t: t.delete(where=pc.field("fare") > 15), {1: 10.0}),
        (lambda t: t.drop_partitions("lima"), {1: 10.0}),
        (lambda t: parka.write(t.path, NEW, op="overwrite_partitions"), {1: 10.0, 5: 50.0}),
        (lambda t: parka.write(t.path, {"id": [1], "city": ["lagos"]}, "delete"), {2: 20, 3: 30}),
    ],
)
def test_each_write_is_one_commit(table, write, after):
    commit = write(table)
    assert [entry.instant for entry in table.timeline()][1:] == [commit.instant]
    assert fares(table.scan()) == after


def test_write_creates_the_table(tmp_path):
    options = {"hoodie.datasource.write.hive_style_partitioning": True, "parka.threads": 1}
    path = tmp_path / "t"
    parka.write(
        path, CHANGE, key=["id"], partition_by="city", type="mor", table_version=8, options=options
    )
    table = parka.Table(path.as_uri())
    info = table.info()
    assert (info.type, info.table_version, info.key, info.partitions) == ("mor", 8, ["id"], 2)
    assert {file.partition for file in table.files()} == {"city=lima", "city=oslo"}


def test_a_scan_converts_to_each_library_and_keeps_its_snapshot(table):
    scan = table.scan(["id", "fare"], "fare > 15")
    table.upsert(CHANGE)
    expected = pa.table({"id": [2, 3], "fare": [20.0, 30.0]}).to_pylist()
    assert scan.schema.names == ["id", "fare"]
    assert scan.to_arrow().to_pylist() == expected
    assert scan.to_reader().read_all().to_pylist() == expected
    assert [row for batch in scan.to_batches() for row in batch.to_pylist()] == expected
    assert scan.to_pandas().to_dict("records") == expected
    assert scan.to_polars().to_dicts() == pl.DataFrame(scan).to_dicts() == expected
    assert connect().sql("select sum(fare) from scan").fetchall() == [(50.0,)]


def test_an_empty_scan_has_its_columns(table):
    scan = table.scan(filter="fare < 0")
    assert scan.to_arrow().schema == table.schema
    assert list(scan.to_pandas().columns) == scan.to_polars().columns == SCHEMA.names


def test_scan_arguments(table):
    assert fares(table.scan(filter=pc.field("id").isin([1, 3]))) == {1: 10.0, 3: 30.0}
    assert table.scan(meta=True).schema.names[0] == "_hoodie_commit_time"
    assert table.scan("id", limit=2).to_arrow().shape == (2, 1)
    assert table.scan([]).to_arrow().shape == (3, 0)


def test_stats_are_those_of_the_latest_read(table):
    scan = table.scan(filter="city = 'lima'")
    assert scan.stats == parka.ScanStats(0, 0, 0, 0)
    for read in (parka.Scan.to_arrow, pa.table):
        read(scan)
        assert scan.stats.file_groups_read == 1


def test_times_come_in_many_forms(table):
    (first,) = table.timeline()
    second = table.upsert(CHANGE)
    # Completion times are in UTC on a new table.
    done = dt.datetime.strptime(first.completed + "000", "%Y%m%d%H%M%S%f").replace(tzinfo=dt.UTC)
    for time in (first, first.instant, done, done.astimezone(dt.timezone(dt.timedelta(hours=-7)))):
        assert fares(table.scan(as_of=time)) == STORED
        assert fares(table.changes(time)) == {2: 21.0, 4: 40.0}
        assert fares(table.changes("earliest", until=time)) == STORED
        assert len(table.files(as_of=time)) == 2
    for time in (second, dt.date(2999, 1, 1), dt.datetime(2999, 1, 1)):
        assert fares(table.scan(as_of=time)) == CHANGED


def test_position_continues_the_changes(table):
    position = table.changes("earliest").position
    assert fares(table.changes(position)) == {}
    table.upsert(CHANGE)
    assert fares(table.changes(position, filter="id = 4")) == {4: 40.0}


@pytest.mark.parametrize(
    "keys",
    [
        [1, 3, 9],
        (1, 3),
        {1, 3},
        range(1, 4, 2),
        ["1", "3"],
        [{"id": 1}, {"id": 3, "other": 0}],
        pa.array([1, 3]),
        pa.chunked_array([[1], [3]]),
        pa.table({"id": [1, 3]}),
        pd.Series([1, 3]),
        pd.Series([1, 3]).to_numpy(),
        pd.DataFrame({"id": [1, 3]}),
        pl.Series([1, 3]),
        pl.DataFrame({"id": [1, 3]}),
    ],
    ids=lambda keys: type(keys).__name__,
)
def test_get_takes_keys_in_many_forms(table, keys):
    assert fares(table.get(keys)) == {1: 10.0, 3: 30.0}


def test_get_takes_one_key_or_none(table):
    assert fares(table.get(2)) == fares(table.get("2")) == {2: 20.0}
    assert fares(table.get([])) == {}


@pytest.mark.parametrize(
    "keys",
    [
        ["007", "a:1,b:2"],
        [dt.date(2024, 1, 2), dt.date(2024, 1, 3)],
        [Decimal("1.50"), Decimal("2.00")],
        [dt.datetime(2024, 1, 2, 3, tzinfo=dt.UTC), dt.datetime(2024, 1, 2, 4, tzinfo=dt.UTC)],
    ],
)
def test_get_takes_typed_keys(tmp_path, keys):
    parka.write(tmp_path / "t", {"k": keys}, key="k")
    assert parka.Table(tmp_path / "t").get(keys[1:]).to_arrow()["k"].to_pylist() == keys[1:]


@pytest.mark.parametrize("keys", [[(1, "y")], (1, "y"), [{"b": "y", "a": 1}], ["a:1,b:y"]])
def test_get_takes_composite_keys(tmp_path, keys):
    parka.write(tmp_path / "t", {"a": [1, 1, 2], "b": ["x", "y", "y"]}, key=["a", "b"])
    assert parka.Table(tmp_path / "t").get(keys).to_arrow().to_pylist() == [{"a": 1, "b": "y"}]


def test_results_are_frozen_and_survive_pickling(table):
    commit = table.upsert(CHANGE)
    for result in (commit, table.info(), table.timeline()[0], table.files()[0]):
        assert pickle.loads(pickle.dumps(result)) == result
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.instant = ""
    assert pickle.loads(pickle.dumps(table)).info().latest_instant == commit.instant


def test_a_handle_outlives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = os.fsdecode(b"caf\xc3\xa9 100%")
    table = parka.Table.create(name, SCHEMA, key="id")
    monkeypatch.chdir("/")
    table.upsert(CHANGE)
    assert table.scan(options={"parka.threads": 1}).to_arrow().num_rows == 2
    assert Path(table.path) == tmp_path / name


BAD_CALLS = {
    parka.InvalidArgumentError: [
        "parka.Table(7)",
        "parka.Table('')",
        "parka.Table('a\\0b')",
        "parka.Table(t.path, options=[1])",
        "parka.Table(t.path, options={'parka.threads': None})",
        "parka.Table.create(new, 7)",
        "parka.Table.create(new, SCHEMA, key=7)",
        "parka.Table.create(new, SCHEMA, key='tip')",
        "parka.Table.create(new, SCHEMA, type='heap')",
        "parka.Table.create(new, SCHEMA, table_version='9')",
        "parka.write(new, CHANGE, op='merge')",
        "parka.write(t.path, CHANGE, key='fare')",
        "t.upsert(None)",
        "t.upsert(b'id')",
        "t.upsert([1, 2])",
        "t.upsert({'id': 1})",
        "t.upsert({1: [1]})",
        "t.upsert(CHANGE, options={'parka.memory': 'lots'})",
        "t.overwrite(CHANGE, partitions=['lima'])",
        "t.drop_partitions(None)",
        "t.delete()",
        "t.delete(CHANGE, where='id = 1')",
        "t.delete(where='')",
        "t.delete(where=True)",
        "t.scan(columns=[1])",
        "t.scan(columns='tip')",
        "t.scan(filter='fare >')",
        "t.scan(filter='\\ud800')",
        "t.scan(filter=pc.field('tip') > 1)",
        "t.scan(as_of='')",
        "t.scan(as_of=1.5)",
        "t.scan(limit=-1)",
        "t.scan(options={'parka.threads': 'many'})",
        "t.changes(None)",
        "t.get([(1, 2)])",
        "t.get([{'key': 1}])",
    ],
    parka.InvalidInputError: [
        "t.upsert({'id': [1, 'a']})",
        "t.upsert({'id': [2**70]})",
        "t.upsert({'id': [1], 'ts': [1, 2]})",
        "t.upsert(CHANGE | {'id': [None, 1]})",
        "t.upsert(pa.chunked_array([[1]]))",
        "t.upsert(pd.DataFrame({'id': [object()]}))",
        "t.upsert({'id': 1 / n} for n in [1, 0])",
        "t.get(1 / n for n in [0])",
        "parka.write(new, [])",
        "parka.write(new, {'at': [dt.date.min, dt.datetime.max]})",
        "parka.write(new, {'at': [dt.datetime.now(), dt.datetime.now(dt.UTC)]})",
    ],
    parka.TableNotFoundError: ["parka.Table(new)", "parka.write(new, CHANGE, 'delete', key='id')"],
    parka.TableExistsError: ["parka.Table.create(t.path, SCHEMA)"],
    parka.UnsupportedError: ["t.changes('earliest', cdc=True, filter='true')"],
}


@pytest.mark.parametrize(
    ("error", "call"), [(error, call) for error, calls in BAD_CALLS.items() for call in calls]
)
def test_a_bad_call_raises_a_parka_error_and_changes_nothing(table, tmp_path, error, call):
    with pytest.raises(error) as raised:
        eval(call, globals(), {"t": table, "new": tmp_path / "new"})
    assert isinstance(raised.value, parka.Error)
    assert len(table.timeline()) == 1
    assert os.listdir(tmp_path) == ["t"]


def test_damage_found_in_the_middle_of_a_scan_keeps_its_class(table, tmp_path):
    scan = table.scan()
    damaged = Path(table.path, table.files()[-1].path)
    damaged.write_bytes(bytes(damaged.stat().st_size))
    for read in (
        scan.to_arrow,
        scan.to_pandas,
        scan.to_polars,
        lambda: list(scan.to_batches()),
        lambda: scan.to_reader().read_all(),
        lambda: parka.write(tmp_path / "copy", scan),
    ):
        with pytest.raises(parka.CorruptError, match=damaged.name):
            read()
    with pytest.raises(OSError, match=damaged.name):
        pa.table(scan)


@pytest.mark.parametrize(
    ("raised", "seen"),
    [(ZeroDivisionError, parka.InvalidInputError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_failing_generator_commits_nothing(table, raised, seen):
    def batches():
        yield pa.record_batch(CHANGE)
        raise raised

    with pytest.raises(seen) as failure:
        table.upsert(reader_of(batches()))
    assert isinstance(failure.value.__cause__ or failure.value, raised)
    assert fares(table.scan()) == STORED


def test_notes_are_warnings_on_the_parka_logger(table, caplog):
    table.upsert(CHANGE, options={"hoodie.upsert.shuffle.parallelism": 2})
    ((logger, level, message),) = caplog.record_tuples
    assert (logger, level) == ("parka", logging.WARNING)
    assert "hoodie.upsert.shuffle.parallelism" in message


def test_ctrl_c_stops_a_write_that_runs_no_python(table, tmp_path):
    """The feeding thread also shows that the GIL is released."""
    pipe = tmp_path / "rows.csv"
    os.mkfifo(pipe)

    def feed():
        with pytest.raises(BrokenPipeError), pipe.open("wb", buffering=0) as out:
            out.write(b"id,ts,city,fare\n")
            for chunk in itertools.count():
                out.write(b"7,1,lima,1.0\n" * 10_000)
                if chunk == 10:
                    os.kill(os.getpid(), signal.SIGINT)
                assert chunk < 5_000, "the write did not stop"

    feeder = threading.Thread(target=feed)
    feeder.start()
    with pytest.raises(KeyboardInterrupt):
        table.upsert(pipe)
    feeder.join()
    assert fares(table.scan()) == STORED


def test_threads_share_a_handle_and_a_scan(table):
    scan = table.scan()

    def work(key):
        table.upsert([{"id": key, "ts": 1, "city": "lima", "fare": 1.0}])
        return fares(scan.to_reader())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(10, 18))) == [STORED] * 8
    assert fares(table.scan()).keys() == {*STORED, *range(10, 18)}


def test_half_read_scans_let_the_interpreter_exit(table):
    code = """
import sys, pyarrow, parka
scan = parka.Table(sys.argv[1]).scan()
held = [scan.to_batches(), scan.to_reader(), pyarrow.RecordBatchReader.from_stream(scan)]
for reader in held:
    next(reader)
held.append(scan.__arrow_c_stream__())
"""
    result = subprocess.run(
        [sys.executable, "-c", code, table.path], capture_output=True, timeout=60
    )
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_missing_library_is_named(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(parka.UnsupportedError, match="pip install polars"):
        table.scan().to_polars()
