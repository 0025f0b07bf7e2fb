"""Executors read a plain Parquet frame themselves, and Spark's own reading is the judge."""

import datetime as dt
import os
import random
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parka
import parka.spark
from parka import distributed
from parka.spark import _batches, _files, _runner
from remote.stores import Place, running_hdfs
from spark import trips as t
from spark.cluster import executor_killer
from support.rows import EVERY_TYPE, assert_same_rows, random_value

slow = pytest.mark.slow
ANCIENT = "select 1L id, date '1200-02-03' day, timestamp '1200-02-03 04:05:06.789012' moment"


@pytest.fixture
def session(spark):
    return spark.newSession()


@pytest.fixture
def reads_directly(tmp_path, monkeypatch):
    """Checks a frame's table against that of Spark's rows, and tells which way it was read."""
    through_spark, consume = [], _batches.consume
    monkeypatch.setattr(_batches, "consume", lambda *a: through_spark.append(1) or consume(*a))

    def check(frame, **how):
        parka.spark.write(frame, tmp_path / "ours", **how)
        was_direct = not through_spark
        parka.spark.write(frame, tmp_path / "theirs", options={"parka.direct.read": False}, **how)
        assert len(through_spark) == (1 if was_direct else 2)
        ours, theirs = (parka.Table(tmp_path / name) for name in ("ours", "theirs"))
        assert ours.schema == theirs.schema
        assert len(theirs.scan().to_arrow()) > 0
        assert_same_rows(ours.scan().to_arrow(), theirs.scan().to_arrow())
        assert ours.verify().findings == []
        return was_direct

    return check


def saved(tmp_path, *tables, **how):
    (tmp_path / "input").mkdir()
    for number, table in enumerate(tables):
        pq.write_table(table, tmp_path / "input" / f"{number} 100%.parquet", **how)
    return str(tmp_path / "input")


def test_every_type_in_files_that_are_cut_and_tie(session, tmp_path, reads_directly):
    rng = random.Random(2)
    rows = [{f.name: random_value(rng, f.type) for f in EVERY_TYPE} for _ in range(90)]
    data = pa.Table.from_pylist(rows, EVERY_TYPE).append_column("k", [[i % 70 for i in range(90)]])
    session.conf.set("spark.sql.files.maxPartitionBytes", "12000")
    frame = session.read.parquet(saved(tmp_path, data[:60], data[60:], row_group_size=7))
    assert frame.rdd.getNumPartitions() > 2
    assert reads_directly(frame, key="k")


def test_sparks_own_files_and_folders_with_columns_renamed(session, tmp_path, reads_directly):
    folder = str(tmp_path / "input")
    session.range(4).selectExpr(
        "id",
        "id gone",
        "timestamp '1200-02-03 04:05:06.789012' moment",
        "array(date '0001-01-01') days",
        "element_at(array('a/b %20 é', null), int(id % 2 + 1)) city",
        "date '2024-01-31' + int(id) day",
        "timestamp '2024-01-01 05:30:01' hour",
        "id + 0.5d share",
        "cast(1e20 as decimal(21)) + id large",
    ).write.partitionBy("city", "day", "hour", "share", "large").parquet(folder)
    frame = session.read.parquet(folder).where("day > '2024-01-31'").drop("gone")
    assert reads_directly(frame.withColumnRenamed("id", "n").selectExpr("*", "n as again"))


@slow
@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.where("id > 1"),
        lambda frame: frame.selectExpr("id + 1 id"),
        lambda frame: frame.select("id", "_metadata"),
        lambda frame: frame.select("id", "_metadata.row_index"),
        lambda frame: frame.limit(2),
        lambda frame: frame.sample(0.9, seed=1),
        lambda frame: frame.repartition(2),
        lambda frame: frame.cache(),
    ],
)
def test_a_frame_that_does_more_is_left_to_spark(session, tmp_path, reads_directly, change):
    frame = session.read.parquet(saved(tmp_path, t.arrow(t.trips(range(9)))))
    assert not reads_directly(change(frame))


@pytest.mark.parametrize(
    ("schema", "other"),
    [
        ("id long, n long", pa.table({"id": [2]})),
        pytest.param("id long, n long", pa.table({"id": [2], "N": [5]}), marks=slow),
        pytest.param(
            "id long, n long", pa.table({"id": [2], "n": pa.array([5], pa.int32())}), marks=slow
        ),
        pytest.param("id long, n long, s struct<a: long>", pa.table({"id": [2]}), marks=slow),
    ],
)
def test_one_file_with_other_columns_leaves_all_to_spark(
    session, tmp_path, reads_directly, schema, other
):
    folder = saved(tmp_path, pa.table({"id": [1], "n": [4], "s": [{"a": 1, "b": 2}]}), other)
    assert not reads_directly(session.read.schema(schema).parquet(folder))


@slow
@pytest.mark.parametrize("kind", ["datetime", "int96"])
def test_files_in_the_old_calendar_are_left_to_spark(
    spark, session, tmp_path, reads_directly, kind
):
    session.conf.set(f"spark.sql.parquet.{kind}RebaseModeInWrite", "LEGACY")
    session.sql(ANCIENT).write.parquet(str(tmp_path / "input"))
    assert not reads_directly(spark.read.parquet(str(tmp_path / "input")))


@slow
@pytest.mark.parametrize("by", ["setting", "option", "writer"])
def test_a_reading_in_the_old_calendar_is_left_to_spark(session, tmp_path, reads_directly, by):
    data, reader = pa.table({"day": [dt.date(1200, 2, 3)]}), session.read
    if by == "setting":
        session.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "LEGACY")
    elif by == "option":
        reader = reader.option("datetimeRebaseMode", "LEGACY")
    else:
        data = data.replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
    assert not reads_directly(reader.parquet(saved(tmp_path, data)))


@slow
def test_a_file_that_fails_half_way_is_left_to_spark(session, tmp_path, reads_directly):
    nanoseconds = pa.table({"moment": pa.array([1000, 2000, 3001], pa.timestamp("ns"))})
    folder = saved(tmp_path, nanoseconds, row_group_size=1, use_deprecated_int96_timestamps=True)
    assert not reads_directly(session.read.parquet(folder), op="bulk_insert")


@slow
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_decimal_beyond_its_precision_fails_as_in_spark(session, tmp_path, path, is_nested):
    values = pa.array([1, 12345], pa.decimal128(5, 0)).view(pa.decimal128(4, 0))
    column = pa.MapArray.from_arrays([0, 2], ["a", "b"], values) if is_nested else values
    frame = session.read.parquet(saved(tmp_path, pa.table({"price": column})))
    with pytest.raises(parka.InvalidInputError, match="does not fit"):
        parka.spark.write(frame, path)


@slow
def test_a_name_that_arrow_cuts_short_is_left_to_spark(session, tmp_path, reads_directly):
    frame = session.read.parquet(saved(tmp_path, pa.table({"a\0b": [1]})))
    assert not reads_directly(frame.toDF("a"))


@slow
def test_a_bucketed_table_is_left_to_spark(session, tmp_path, reads_directly):
    for count in (3, 40, 12):
        rows = session.range(count).selectExpr("id", "id % 3 k", f"{count} n")
        writer = rows.write.bucketBy(2, "id").option("path", str(tmp_path / "input"))
        writer.saveAsTable("in_buckets", mode="append")
    assert not reads_directly(session.table("in_buckets"), key="k")
    session.sql("drop table in_buckets")


@slow
def test_another_sessions_view_is_left_to_spark(spark, session, tmp_path, reads_directly):
    session.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "LEGACY")
    folder = saved(tmp_path, pa.table({"day": [dt.date(1200, 2, 3)]}))
    session.read.parquet(folder).createGlobalTempView("ancient")
    assert not reads_directly(spark.table("global_temp.ancient"))
    spark.catalog.dropGlobalTempView("ancient")


@slow
def test_a_url_without_a_host_is_not_a_local_path(session, tmp_path, reads_directly):
    local, mounted = saved(tmp_path, pa.table({"id": [1]})), tmp_path / "mounted"
    mounted.mkdir()
    target = saved(mounted, pa.table({"id": [2]}))
    session.conf.set(f"fs.viewfs.mounttable.default.link.{local}", f"file://{target}")
    assert not reads_directly(session.read.parquet(f"viewfs://{local}"))


@slow
def test_other_layouts_of_the_same_values(session, tmp_path, reads_directly):
    columns = {
        "text": pa.array(["é", None], pa.large_string()),
        "list": pa.array([[b"a"], []], pa.large_list(pa.large_binary())),
        "labels": pa.array(["a", None]).dictionary_encode(),
        "paris": pa.array([1, None], pa.timestamp("ms", "Europe/Paris")),
        "wall": pa.array([-1, 2], pa.timestamp("ms")),
        "tiny": pa.array([-128, 127], pa.int8()),
    }
    assert reads_directly(session.read.parquet(saved(tmp_path, pa.table(columns))))


@slow
def test_an_executor_dies_after_reading_its_files(session, tmp_path, path, monkeypatch):
    rows, kill = t.trips(range(300)), executor_killer(tmp_path / "killed")

    def dying(*arguments):
        result = distributed.run_input_task(*arguments)
        kill()
        return result

    engine = SimpleNamespace(
        Runner=distributed.Runner, run_task=distributed.run_task, run_input_task=dying
    )
    monkeypatch.setattr(_runner, "distributed", engine)
    monkeypatch.delattr(_batches, "consume")
    frame = session.read.parquet(saved(tmp_path, t.arrow(rows[:99]), t.arrow(rows[99:])))
    parka.spark.write(frame, path, "bulk_insert", **t.DEFINITION)
    assert (tmp_path / "killed").exists()
    t.check(path, rows)


@slow
def test_files_beside_a_remote_table(session, tmp_path, path, monkeypatch):
    rows = t.trips(range(30))
    monkeypatch.delattr(_batches, "consume")
    with running_hdfs(tmp_path) as store:
        store.call("PUT", "", op="SETPERMISSION", permission="777")
        folder, table = (os.fspath(Place(store, name)) for name in ("in put", "trips"))
        t.frame(session, rows).write.partitionBy("city").parquet(folder)
        frame = session.read.parquet(folder)
        parka.spark.write(frame, table, **t.DEFINITION)
        assert_same_rows(parka.Table(table).scan(t.SCHEMA.names).to_arrow(), rows)
        assert _files.behind(frame, path) is None
        assert _files.behind(frame, "s3a://lake/trips") is None
