"""parka.spark.write, and services on executors."""

import datetime as dt
import random
from pathlib import Path

import pyarrow as pa
import pytest

import parka
import parka.spark
from parka import distributed
from spark import trips as t
from support.model import Counts, Index
from support.rows import EVERY_TYPE, assert_same_rows, random_value

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("table_type", "index"),
    [
        ("mor", "simple"),
        pytest.param("cow", "simple", marks=slow),
        pytest.param("cow", "record", marks=slow),
        pytest.param("mor", "bucket", marks=slow),
    ],
)
def test_every_operation_gives_the_models_rows(spark, path, table_type, index):
    model = t.new_model(index=Index(index))
    # Many file groups cost so much that small tasks would number thousands.
    options = {} if index == "bucket" else t.SMALL_TASKS
    how = {**t.DEFINITION, "type": table_type, "index": index, "options": options}
    # Each key comes in three tasks: with a greater ordering value, a tie, and a smaller one.
    repeated = [
        row for ts, note in zip([3, 3, 2], "bcd", strict=True)
        for row in t.trips(range(150, 260), ts, note)
    ]  # fmt: skip
    steps = [
        ("bulk_insert", t.trips(range(200))),
        ("upsert", repeated),
        ("insert", t.trips(range(300, 330))),
        ("delete", t.trips(range(100, 170), ts=2)),
        ("overwrite_partitions", t.trips(range(402, 420, 3))),
        ("overwrite", t.trips(range(500, 510))),
    ]
    for op, rows in steps:
        commit = parka.spark.write(t.frame(spark, rows), path, op, **how)
        expected = getattr(model, op)(rows)
        if not op.startswith("overwrite"):
            assert Counts.of(commit) == expected, op
        t.check(path, model.snapshot())


@slow
def test_an_update_changes_only_its_columns(spark, path):
    parka.write(path, t.arrow(t.trips(range(6))), **t.DEFINITION)
    changed = t.frame(spark, t.trips([1, 9], note="b")).drop("ts")
    assert parka.spark.write(changed, path, "update").updated == 1
    t.check(path, t.trips([0, 2, 3, 4, 5]) + t.trips([1], note="b"))


@slow
def test_hudis_options_define_the_table_and_the_operation(spark, path):
    rows = [{**row, "city": "eu/" + row["city"]} for row in t.trips(range(9))]
    options = {**t.HUDI_OPTIONS, "hoodie.datasource.write.table.type": "MERGE_ON_READ"}
    parka.spark.write(t.frame(spark, rows), path, options={**options, t.OPERATION: "INSERT"})
    info = parka.Table(path).info()
    assert (info.type, info.key, info.ordering) == ("mor", ["id"], ["ts"])
    assert Path(path, "eu/oslo").is_dir()

    dropped = {"hoodie.datasource.write.partitions.to.delete": "eu/o*,eu/rome"}
    empty = t.frame(spark, [])
    parka.spark.write(empty, path, options={**options, **dropped, t.OPERATION: "delete_partition"})
    assert_same_rows(parka.Table(path).scan().to_arrow(), rows[1::3])
    assert [name.lower() for name in t.writes(path)] == ["insert", "delete_partition"]


def test_a_delete_in_hudis_terms_ignores_the_ordering_value(spark, path):
    parka.write(path, t.arrow(t.trips(range(2), ts=5)), **t.DEFINITION)
    gone = spark.sql("select 0L id, 'oslo' city, 0.0d TS")
    assert parka.spark.write(gone, path, "delete").skipped == 1
    assert parka.spark.write(gone, path, options={t.OPERATION: "delete"}).deleted == 1
    t.check(path, t.trips([1], ts=5))


def test_save_modes(spark, path):
    old, new = t.trips(range(5)), t.trips([7, 8]) + t.trips([7], ts=2)
    parka.spark.write(t.frame(spark, old), path, mode="errorifexists", **t.DEFINITION)
    assert parka.spark.write(t.frame(spark, new), path, mode="Ignore").instant is None
    with pytest.raises(parka.TableExistsError):
        parka.spark.write(t.frame(spark, new), path, mode="error")
    with pytest.raises(parka.InvalidArgumentError, match="needs the save mode append"):
        parka.spark.write(t.frame(spark, new), path, "delete", mode="overwrite")
    t.check(path, old)
    parka.spark.write(t.frame(spark, new), path, mode="overwrite")
    t.check(path, new[1:])


def test_wrong_calls_are_refused_and_make_no_table(spark, path):
    rows = t.frame(spark, t.trips([1]))
    for error, message, data, how in [
        (parka.TableNotFoundError, "trips", rows, {"op": "delete"}),
        (parka.InvalidArgumentError, "mode must be", rows, {"mode": "merge"}),
        (parka.InvalidArgumentError, "unknown", rows, {"options": {"hoodie.tabel.name": "t"}}),
        (parka.InvalidArgumentError, "a Spark DataFrame", t.trips([1]), {}),
        (parka.UnsupportedError, "'v'", spark.sql("select array(parse_json('1')) v"), {}),
        (parka.UnsupportedError, "'pairs'", spark.sql("select map() pairs"), {}),
        (parka.Error, "gap", spark.sql("select interval 1 day gap"), {}),
        (
            parka.InvalidArgumentError,
            "contradicts",
            rows,
            {"op": "insert", "options": {t.OPERATION: "upsert"}},
        ),
    ]:
        with pytest.raises(error, match=message):
            parka.spark.write(data, path, **how)
    with pytest.raises(parka.TableNotFoundError):
        parka.Table(path)


@slow
def test_empty_frames_make_a_table_and_no_rows(spark, path):
    rows = t.frame(spark, t.trips([1]), pieces=4)
    parka.spark.write(rows.where("false"), path, **t.DEFINITION)
    assert parka.Table(path).schema.names == t.SCHEMA.names
    assert parka.spark.write(rows, path).inserted == 1
    assert parka.spark.write(rows.where("id > 1"), path).instant is None
    parka.spark.write(rows.where("false"), path, mode="overwrite")
    t.check(path, [])


@pytest.mark.parametrize("through", ["function", pytest.param("format", marks=slow)])
def test_every_type_goes_to_spark_and_back(spark, tmp_path, through):
    schema = EVERY_TYPE.append(pa.field("wall", pa.timestamp("us")))
    rng = random.Random(1)
    wall = dt.datetime(2024, 3, 31, 2, 30, 0, 123456)
    rows = [{f.name: random_value(rng, f.type) for f in EVERY_TYPE} for _ in range(60)]
    data = pa.Table.from_pylist([{**row, "wall": wall} for row in rows], schema)
    parka.write(tmp_path / "a", data, "insert")

    read = spark.read.format("parka").load(str(tmp_path / "a")).select(*schema.names)
    assert {"seen": "timestamp", "wall": "timestamp_ntz"}.items() <= dict(read.dtypes).items()
    if through == "function":
        parka.spark.write(read, tmp_path / "b")
    else:
        read.write.format("parka").mode("append").save(str(tmp_path / "b"))
    assert parka.Table(tmp_path / "b").schema == parka.Table(tmp_path / "a").schema
    assert_same_rows(parka.Table(tmp_path / "b").scan().to_arrow(), data)


@slow
def test_sparks_own_types_and_names(spark, path):
    parka.spark.write(
        spark.sql(
            "select 1y tiny, null nothing, 'x' `a.b`, timestamp '2024-01-01 05:30:00' moment, "
            "array(named_struct('at', timestamp '2024-01-01 06:30:00')) nested, map('k', 1) pairs"
        ),
        path,
    )
    midnight = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    [row] = parka.Table(path).scan().to_arrow().to_pylist()
    later = [{"at": midnight + dt.timedelta(hours=1)}]
    assert list(row.values()) == [1, None, "x", midnight, later, [("k", 1)]]


def test_a_sessions_secrets_reach_tasks_but_no_file_or_plan(spark, path, monkeypatch):
    secret = "s3cr3t-of-the-store"

    def checked(task, options):
        assert options["fs.s3a.session.token"] == secret
        assert secret.encode() not in task
        return distributed.run_task(task, options)  # which is not patched on the executor

    monkeypatch.setattr(distributed, "run_task", checked)
    session = spark.newSession()
    session.conf.set("spark.hadoop.fs.s3a.session.token", secret)
    parka.spark.write(t.frame(session, t.trips(range(5))), path, **t.DEFINITION)
    files = [file for file in Path(path).rglob("*") if file.is_file()]
    assert not any(secret.encode() in file.read_bytes() for file in files)
    parka.spark.register(spark, {"fs.s3a.session.token": secret})
    plan = spark.read.format("parka").load(path)._jdf.queryExecution().toString()
    parka.spark.register(spark)
    assert "BatchScan parka" in plan
    assert secret not in plan


def test_services_run_on_executors(spark, path):
    parka.write(path, t.arrow(t.trips(range(90))), type="mor", **t.DEFINITION)
    parka.write(path, t.arrow(t.trips(range(60), ts=2)))
    table = parka.spark.table(spark, path, t.SMALL_TASKS)
    context = spark.sparkContext
    for name, service in {
        "compact": table.compact,
        "cluster": lambda: table.cluster("note"),
        "index": lambda: table.create_index("record_index"),
    }.items():
        context.setLocalProperty("spark.jobGroup.id", name)
        service()
        context.setLocalProperty("spark.jobGroup.id", None)
        assert context.statusTracker().getJobIdsForGroup(name), name
    assert {file.kind for file in table.files()} == {"base"}
    assert "record_index" in [index.name for index in table.indexes()]
    t.check(path, t.trips(range(60), ts=2) + t.trips(range(60, 90)))
