"""Executors that die, and jobs that fail."""

import time

import pytest
from pyspark.errors import PySparkException

import parka
import parka.spark
from parka import distributed
from spark import trips as t
from spark.cluster import executor_killer

OLD = t.trips(range(300))
NEW = t.trips(range(200, 500), ts=2, note="b")


@pytest.fixture
def table(path):
    parka.write(path, t.arrow(OLD), **t.DEFINITION)
    return path


def test_an_executor_dies_after_writing_its_files(spark, table, tmp_path, monkeypatch):
    kill = executor_killer(tmp_path / "killed")
    staging = tmp_path / "trips/.hoodie/.parka/staging"

    def dying(task, options):
        result = distributed.run_task(task, options)  # which is not patched on the executor
        if any(staging.glob("*/*/0")):  # the first data file of an attempt
            kill()
        return result

    monkeypatch.setattr(distributed, "run_task", dying)
    commit = parka.spark.write(t.frame(spark, NEW), table, options=t.SMALL_TASKS)
    assert (tmp_path / "killed").exists()
    assert (commit.inserted, commit.updated) == (200, 100)
    t.check(table, OLD[:200] + NEW)


@pytest.mark.parametrize("through", ["format", pytest.param("function", marks=pytest.mark.slow)])
def test_an_executor_dies_while_it_takes_rows(spark, table, tmp_path, through):
    kill = executor_killer(tmp_path / "killed")
    staging = tmp_path / "trips/.hoodie/.parka/staging"

    def dying(batches):
        yield from batches
        # The writer further down this task has had rows, and waits for their end.
        deadline = time.monotonic() + 20
        while not any(f.is_file() for f in staging.rglob("*")) and time.monotonic() < deadline:
            time.sleep(0.05)
        kill()

    rows = t.frame(spark, t.trips(range(300, 30_000)), pieces=2)
    rows = rows.mapInArrow(dying, rows.schema)
    if through == "function":
        parka.spark.write(rows, table, "bulk_insert")
    else:
        rows.write.format("parka").mode("append").save(table)
    assert (tmp_path / "killed").exists()
    t.check(table, t.trips(range(30_000)))


@pytest.mark.parametrize("through", ["function", pytest.param("format", marks=pytest.mark.slow)])
def test_a_failed_job_commits_nothing(spark, table, through):
    rows = t.frame(spark, NEW).selectExpr(
        "id", "ts", "city", "if(id = 499, raise_error('the last row is bad'), note) note"
    )
    with pytest.raises((parka.IoError, PySparkException), match="the last row is bad"):
        if through == "function":
            parka.spark.write(rows, table, mode="overwrite")
        else:
            rows.write.format("parka").mode("overwrite").save(table)
    assert len(parka.Table(table).timeline()) == 1
    t.check(table, OLD)


def test_a_row_without_a_key_is_named_and_leaves_no_table(spark, path):
    rows = t.frame(spark, [{**NEW[0], "id": None}, *NEW])
    with pytest.raises(parka.InvalidInputError, match="row 1 of the input's piece 0"):
        parka.spark.write(rows, path, **t.DEFINITION)
    with pytest.raises(parka.TableNotFoundError):
        parka.Table(path)
