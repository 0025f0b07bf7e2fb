"""Hudi reads what Spark wrote through Parka, and gives the same answers to the same options."""

import time

import pytest

import parka
import parka.spark
from parka import distributed
from spark import trips as t
from spark.cluster import executor_killer
from spark.test_read import BEGIN, END, TYPE, load
from support.releases import RELEASES
from support.rows import assert_same_rows
from support.spark import Hudi


def test_hudi_reads_both_write_paths(spark, path, tmp_path, monkeypatch):
    kill = executor_killer(tmp_path / "killed")

    def dying(task, options):
        result = distributed.run_task(task, options)  # which is not patched on the executor
        kill()
        return result

    monkeypatch.setattr(distributed, "run_task", dying)
    model = t.new_model()
    options = {**t.HUDI_OPTIONS, "hoodie.datasource.write.table.type": "MERGE_ON_READ"}
    with Hudi(RELEASES["1.1.1"], tmp_path) as hudi:
        for rows in (t.trips(range(200)), t.trips(range(150, 250), ts=2, note="b")):
            parka.spark.write(t.frame(spark, rows), path, options=options | t.SMALL_TASKS)
            model.upsert(rows)
            time.sleep(1)
        gone = t.trips(range(140, 160), ts=3)
        writer = t.frame(spark, gone).write.format("parka").options(**options)
        writer.option(t.OPERATION, "delete").mode("append").save(path)
        model.delete(gone)

        assert (tmp_path / "killed").exists()
        theirs = hudi.read(path)
        assert_same_rows(theirs.select(t.SCHEMA.names), model.snapshot())
        assert load(spark, path).columns == theirs.schema.names

        # Each bound lies in the very second in which a commit completed.
        first, second, _ = (entry.completed[:14] for entry in parka.Table(path).timeline())
        for query in ({}, {TYPE: "incremental", BEGIN: first, END: second}):
            theirs = hudi.read(path, query).drop_columns("_hoodie_file_name")
            assert len(theirs) > 0
            assert_same_rows(load(spark, path, query).toArrow().select(theirs.schema.names), theirs)


@pytest.mark.slow
def test_a_delete_with_an_older_ordering_value_does_what_hudis_does(spark, tmp_path):
    rows, gone = t.trips(range(4), ts=5), t.trips([1, 2], ts=3)
    with Hudi(RELEASES["1.1.1"], tmp_path) as hudi:
        for kind in ("COPY_ON_WRITE", "MERGE_ON_READ"):
            options = {**t.HUDI_OPTIONS, "hoodie.datasource.write.table.type": kind}
            ours, theirs = (str(tmp_path / f"{name}-{kind}") for name in ("ours", "theirs"))
            for operation, batch in (("upsert", rows), ("delete", gone)):
                hudi.write(theirs, t.arrow(batch), operation, options)
                writer = t.frame(spark, batch).write.format("parka").options(**options)
                writer.option(t.OPERATION, operation).mode("append").save(ours)
            left = [sorted(hudi.read(table)["id"].to_pylist()) for table in (theirs, ours)]
            assert left == [[0, 3], [0, 3]]
