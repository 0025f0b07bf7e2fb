"""Batches on their way to the engine stay small, though Spark does not measure them."""

import json

import pyarrow as pa
import pytest

import parka
import parka.spark
from parka.spark import _batches

ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
COMPILE = "spark.sql.codegen.wholeStage"
MB = 1 << 20
LARGE = f"if(id % 3 = 0, null, repeat('x', {2 * MB}))"


def received(frame):
    """The ids, the largest batch in bytes and in rows, and the task's limit on bytes."""

    def describe(batches):
        from pyspark import TaskContext

        ids, sizes, counts = [], [], []
        for batch in batches:
            ids += batch[0].to_pylist()
            sizes.append(batch.nbytes)
            counts.append(len(batch))
        limit = TaskContext.get().getLocalProperty(BYTES)
        return json.dumps([ids, max(sizes), max(counts), limit]).encode()

    [result] = _batches.consume(frame, describe)
    return json.loads(result)


@pytest.fixture
def defaults(spark):
    session = spark.newSession()
    session.conf.unset(ROWS)
    session.conf.unset(COMPILE)
    return session


@pytest.mark.parametrize(
    ("column", "most_mb"),
    [
        (LARGE, 35),
        pytest.param(
            f"named_struct('a.`b', binary({LARGE}), 'n', null)", 35, marks=pytest.mark.slow
        ),
        pytest.param(f"array({LARGE})", 67, marks=pytest.mark.slow),
        pytest.param(f"named_struct('a', {LARGE}, 'A', 1)", 67, marks=pytest.mark.slow),
    ],
)
def test_large_rows_come_in_small_batches(defaults, column, most_mb):
    ids, size, _, _ = received(defaults.range(0, 60, 1, 1).selectExpr("id", column))
    assert ids == list(range(60))
    assert size < most_mb * MB


def test_small_rows_are_not_measured_and_other_queries_still_are(defaults):
    ids, _, count, limit = received(defaults.range(0, 25_000, 1, 1).selectExpr("id", "string(id)"))
    assert (ids, count, limit) == (list(range(25_000)), 10_000, str(2**31 - 1))
    assert defaults.sparkContext.getLocalProperty(BYTES) is None


def test_the_batches_of_the_frames_own_functions_stay_bounded(defaults):
    def sizes(batches):
        for batch in batches:
            yield pa.record_batch({"size": [batch.nbytes]})

    frame = defaults.range(0, 60, 1, 1).selectExpr(LARGE + " large").mapInArrow(sizes, "size long")
    assert max(received(frame)[0]) < 67 * MB


@pytest.mark.slow
@pytest.mark.parametrize(("count", "compiles"), [(1, "false"), (99, "true"), (1000, "true")])
def test_spark_measures_where_it_would_copy_a_row_for_each_filler(defaults, count, compiles):
    defaults.conf.set(COMPILE, compiles)
    frame = defaults.range(0, 3, 1, 1).selectExpr("id", *["string(id)"] * count)
    assert received(frame)[::3] == [[0, 1, 2], None]


@pytest.mark.slow
def test_fillers_change_no_value(defaults, path):
    defaults.conf.set("spark.sql.preserveCharVarcharTypeInfo", "true")
    frame = defaults.range(0, 20, 1, 1).selectExpr(
        "id",
        "repeat(uuid(), 500) collate utf8_lcase random",
        "cast('a' as char(2)) fixed",
        "cast('b' as varchar(2)) bounded",
        "if(id = 0, null, named_struct('n', id)) pair",
        "null nothing",
    )
    frame = frame.selectExpr("*", "md5(random) digest")
    assert received(frame)[3] == str(2**31 - 1)
    parka.spark.write(frame, path)
    assert parka.Table(path).scan().to_arrow().to_pylist() == [
        row.asDict(recursive=True) for row in frame.collect()
    ]


@pytest.mark.slow
def test_the_sessions_limits_stand(defaults):
    frame = defaults.range(0, 100, 1, 1).selectExpr("id", "repeat('x', 1000)")
    defaults.conf.set(ROWS, "7")
    assert received(frame)[2] == 7
    defaults.conf.set(BYTES, "2500")
    assert received(frame)[2] == 3
