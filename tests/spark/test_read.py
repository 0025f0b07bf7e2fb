"""spark.read.format("parka")."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest
from pyspark.errors import PySparkException

import parka
from spark import trips as t
from support.model import COMMIT_TIME
from support.rows import assert_same_rows

TYPE = "hoodie.datasource.query.type"
BEGIN = "hoodie.datasource.read.begin.instanttime"
END = "hoodie.datasource.read.end.instanttime"
META = [
    f"_hoodie_{name}"
    for name in ("commit_time", "commit_seqno", "record_key", "partition_path", "file_name")
]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A merge-on-read table of a load, an update and a delete."""
    path, model = str(tmp_path_factory.mktemp("read") / "trips"), t.new_model()
    for op, rows in [
        ("upsert", t.trips(range(30))),
        ("upsert", t.trips(range(10, 20), ts=2, note="b")),
        ("delete", t.trips(range(18, 22), ts=3)),
    ]:
        getattr(model, op)(rows)
        model.commit(parka.write(path, t.arrow(rows), op, type="mor", **t.DEFINITION).instant)
    return SimpleNamespace(path=path, model=model, instants=model.instants)


def load(spark, path, options=None):
    return spark.read.format("parka").options(**(options or {})).load(path)


def rows_of(frame):
    return frame.select(COMMIT_TIME, *t.SCHEMA.names).toArrow()


def test_a_snapshot_has_hudis_meta_columns_first(spark, history):
    frame = load(spark, "file://" + history.path, t.HUDI_OPTIONS)
    assert frame.columns == META + t.SCHEMA.names
    assert_same_rows(rows_of(frame), history.model.snapshot())
    assert_same_rows(frame.toArrow(), parka.Table(history.path).scan(meta=True).to_arrow())


def test_older_states(spark, history):
    first, second, _ = history.instants
    for options, instant in [
        ({"as.of.instant": second}, second),
        ({TYPE: "read_optimized"}, first),
    ]:
        frame = load(spark, history.path, options)
        assert_same_rows(rows_of(frame), history.model.snapshot(instant))


def test_incremental_queries(spark, history):
    first, second, _ = history.instants
    for bounds in [("000",), (first, second)]:
        options = {TYPE: "incremental", **dict(zip((BEGIN, END), bounds, strict=False))}
        frame = load(spark, history.path, options)
        assert_same_rows(rows_of(frame), history.model.changes(*bounds))


def test_change_data_is_json(spark, history):
    _, second, third = history.instants
    options = {TYPE: "incremental", "hoodie.datasource.query.incremental.format": "cdc"}
    changes = load(spark, history.path, {**options, BEGIN: second}).collect()
    assert {(row.op, row.ts_ms, row.after) for row in changes} == {("d", third, None)}
    before = t.trips([18, 19], ts=2, note="b") + t.trips([20, 21])
    assert_same_rows([json.loads(row.before) for row in changes], before)


@pytest.mark.slow
def test_a_path_with_wildcards_chooses_partitions(spark, history):
    expected = [row for row in history.model.snapshot() if row["city"] == "oslo"]
    assert_same_rows(rows_of(load(spark, history.path + "/oslo/*")), expected)


@pytest.mark.slow
def test_a_filter_and_columns_as_options(spark, history):
    options = {"parka.filter": "id < 2 or note = 'b11'", "parka.columns": "note"}
    notes = [{"note": note} for note in ("a0", "a1", "b11")]
    assert_same_rows(load(spark, history.path, options).toArrow(), notes)


def test_a_frame_may_be_used_with_several_filters(spark, history):
    frame = load(spark, history.path)
    assert frame.where("id < 3").union(frame.where("id > 27")).count() == 5
    assert frame.count() == 26


def test_pushdown_skips_files(spark, path):
    parka.write(path, t.arrow(t.trips(range(9))), **t.DEFINITION)
    for file in Path(path).glob("[or]*/*.parquet"):
        file.unlink()
    frame = load(spark, path, {"parka.pushdown": "true"})
    paris = frame.where("city = 'paris' and id > 1").select(*t.SCHEMA.names)
    assert_same_rows(paris.toArrow(), t.trips([4, 7]))


@pytest.mark.slow
@pytest.mark.xfail(
    reason="Spark keeps the filtered reader, which is why pushdown is off by default",
    raises=AssertionError,
    strict=True,
)
def test_a_frame_with_pushdown_may_be_used_again(spark, history):
    frame = load(spark, history.path, {"parka.pushdown": "true"})
    frame.where("id < 3").collect()
    assert frame.count() == 26


EDGES = pa.table(
    {
        "n": [1, 2, 3, 4, None],
        "x": [float("nan"), -0.0, 0.1, float("inf"), None],
        "f": pa.array([0.1, 0.5, float("nan"), -1, None], pa.float32()),
        "d": pa.array([Decimal("1.50"), Decimal("-0.01"), 0, 7, None], pa.decimal128(9, 2)),
        "s": ["it's", "a%b", "a\\b", "é😀", None],
        "b": [True, False, True, False, None],
        "day": [*(dt.date(2024, 1, day) for day in range(1, 5)), None],
        "at": [*(dt.datetime(2024, 1, 1, hour, tzinfo=dt.UTC) for hour in range(4)), None],
        "wall": [*(dt.datetime(2024, 1, 1, hour) for hour in range(4)), None],
        "p": [{"q": 1}, {"q": 2}, {"q": None}, {"q": 4}, None],
    }
)
FILTERS = [
    "n in (1, 4) and s is not null",
    "x > 0.05d",
    "x = 0d",
    "f >= 0.1f",
    "d <= 0",
    "s = 'it\\'s'",
    "s like 'a%' and not b",
    "not (n <=> 2)",
    "day > date '2024-01-02'",
    "at >= timestamp '2024-01-01 07:30:00'",
    "wall < timestamp_ntz '2024-01-01 01:00:00.000001'",
    "p.q != 2",
    "not contains(s, '%') and x = double('nan')",
]


@pytest.mark.slow
@pytest.mark.parametrize("where", FILTERS)
def test_pushdown_gives_sparks_own_answer(spark, path, where):
    for row in range(len(EDGES)):
        parka.write(path, EDGES.slice(row, 1), "bulk_insert")
    expected = spark.createDataFrame(EDGES).where(where).select("n").toArrow()
    pushed = load(spark, path, {"parka.pushdown": "true"}).where(where).select("n")
    assert_same_rows(pushed.toArrow(), expected)
    assert len(expected) > 0


@pytest.mark.slow
def test_types_that_spark_lacks_and_a_column_added_later(spark, path):
    moment = dt.datetime(2024, 1, 1, 0, 0, 0, 5000, tzinfo=dt.UTC)
    schema = {"id": pa.uint64(), "fixed": pa.binary(2), "clock": pa.time64("us")}
    table = parka.Table.create(path, {**schema, "ms": pa.timestamp("ms", "UTC")})
    row = {"id": Decimal(2**64 - 1), "fixed": b"ab", "clock": dt.time(0, 0, 1), "ms": moment}
    first = table.insert([row]).instant
    table.insert([{**row, "extra": "x"}])
    frame = load(spark, path, {TYPE: "incremental", BEGIN: "earliest", END: first}).drop(*META)
    assert frame.toArrow().to_pylist() == [{**row, "clock": 1_000_000, "extra": None}]


@pytest.mark.slow
def test_an_empty_table(spark, path):
    parka.Table.create(path, t.SCHEMA, **t.DEFINITION)
    assert load(spark, path).collect() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("below", "options", "message"),
    [
        ("", {TYPE: "incremental"}, "needs the option " + BEGIN),
        ("", {TYPE: "latest"}, "must be one of 'snapshot'"),
        ("", {"as.of.instnat": "1"}, "unknown or unsupported"),
        ("-missing/*/*", {}, "there is no table at or above"),
    ],
)
def test_wrong_queries_are_refused(spark, history, below, options, message):
    with pytest.raises(PySparkException, match=message):
        load(spark, history.path + below, options).collect()
