"""Spark's own speculation, with an attempt that loses and then runs after the commit."""

import os
import time
from types import SimpleNamespace

import pytest

import parka
import parka.spark
from parka import distributed
from parka.spark import _runner, _source, _types, _writers
from remote.loopback import wait_until
from spark import cluster
from spark import trips as t

pytestmark = pytest.mark.slow

OLD = t.trips(range(300))
NEW = t.trips(range(200, 500), ts=2, note="b")


@pytest.fixture(scope="module", autouse=True)
def _second_host(spark, tmp_path_factory):
    with cluster.second_host(spark, tmp_path_factory.mktemp("second")):
        yield


@pytest.fixture
def straggler(path, tmp_path):
    """`hold(work)` is for tasks. On the second host, it waits until `check` lets it go on."""
    parka.write(path, t.arrow(OLD), **t.DEFINITION)
    held, released, ended = (tmp_path / name for name in ("held", "released", "ended"))

    def hold(work):
        if "ON_SECOND_HOST" not in os.environ:
            deadline = time.monotonic() + 60
            while not held.exists():  # or this host might do everything
                assert time.monotonic() < deadline, "the second host got no task"
                time.sleep(0.05)
            return work()
        held.touch()
        while not released.exists():
            time.sleep(0.05)
        try:
            return work()
        finally:
            ended.touch()

    def check():
        expected = OLD[:200] + NEW
        t.check(path, expected)
        assert held.exists()
        released.touch()
        wait_until(ended.exists, "the attempt that lost")
        t.check(path, expected)
        assert len(t.writes(path)) == 2

    yield SimpleNamespace(hold=hold, check=check)
    held.touch()
    released.touch()


@pytest.mark.parametrize("step", ["run_input_task", "run_task"])
def test_the_function(spark, path, straggler, monkeypatch, step):
    hold = straggler.hold

    def run_input_task(task, piece, rows, options):
        rows = rows.read_all()  # Spark hands over no more once the attempt has lost
        return hold(lambda: distributed.run_input_task(task, piece, rows, options))

    def run_task(task, options):
        return hold(lambda: distributed.run_task(task, options))

    steps = {name: getattr(distributed, name) for name in ("Runner", "run_input_task", "run_task")}
    steps[step] = {"run_input_task": run_input_task, "run_task": run_task}[step]
    monkeypatch.setattr(_runner, "distributed", SimpleNamespace(**steps))
    # One task for each of the three partitions, so that every executor gets one, and the only
    # round after the input's writes the files.
    options = {"parka.task.size": "70M"} if step == "run_task" else {}
    commit = parka.spark.write(t.frame(spark, NEW), path, options=options)
    assert (commit.inserted, commit.updated) == (200, 100)
    straggler.check()


def test_the_format(spark, path, straggler):
    hold = straggler.hold

    class Writer(_writers.BatchWriter):
        def _stage(self, batches, group):
            rows = list(batches)
            return hold(lambda: _writers.BatchWriter._stage(self, rows, group))

    class Source(_source._Source):
        @classmethod
        def name(cls):
            return "straggling"

        def writer(self, schema, overwrite):
            return Writer(path, {}, _types.to_arrow(schema), overwrite)

    spark.dataSource.register(Source)
    t.frame(spark, NEW).write.format("straggling").mode("append").save(path)
    straggler.check()
