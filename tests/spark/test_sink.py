"""df.write.format("parka"), and streams in both directions."""

import shutil

import pytest
from pyspark.errors import PySparkException
from pyspark.sql.functions import lit

import parka
from spark import trips as t
from support.rows import assert_same_rows


@pytest.mark.slow
def test_a_job_written_for_hudi(spark, path):
    model = t.new_model()

    def save(rows, operation, mode="append"):
        writer = t.frame(spark, rows).write.format("parka").options(**t.HUDI_OPTIONS)
        writer.option(t.OPERATION, operation).mode(mode).save(path)

    rows = t.trips(range(40)) + t.trips(range(20, 60), note="b")
    save(rows, "upsert", "overwrite")
    model.upsert(rows)
    t.check(path, model.snapshot())
    save(t.trips([3]), "insert_overwrite")
    model.overwrite_partitions(t.trips([3]))
    t.check(path, model.snapshot())
    save([], "upsert", "overwrite")
    t.check(path, [])


@pytest.mark.slow
def test_the_deletes_and_the_overwrite_of_hudis_quick_start(spark, path):
    def save(rows, operation, mode="append"):
        writer = rows.write.format("parka").options(**t.HUDI_OPTIONS)
        writer.option(t.OPERATION, operation).mode(mode).save(path)

    def stored():
        return spark.read.format("parka").load(path)

    parka.write(path, t.arrow(t.trips(range(5), ts=5)), **t.DEFINITION)
    save(spark.sql("select 0L id, 'oslo' city, 0.0d ts"), "delete")
    save(stored().where("id = 1"), "delete")
    save(stored().where("id = 2").withColumn("note", lit(None)), "upsert")
    left = [{**t.trips([2], ts=5)[0], "note": None}, *t.trips([3, 4], ts=5)]
    t.check(path, left)
    save(stored().where("id < 4"), "upsert", "overwrite")
    t.check(path, left[:2])


@pytest.mark.slow
def test_refused_rows_leave_nothing_staged(spark, path):
    parka.write(path, t.arrow(t.trips([1])), **t.DEFINITION)
    with pytest.raises(PySparkException, match="note"):
        t.frame(spark, t.trips([2])).drop("note").write.format("parka").mode("append").save(path)
    t.check(path, t.trips([1]))


class Copy:
    """A stream from one table into another. It inserts, so a repeated batch would show."""

    def __init__(self, spark, folder):
        self.spark = spark
        self.source = parka.Table.create(folder / "source", t.SCHEMA, **t.DEFINITION)
        self.target = str(folder / "target")
        self.checkpoint = folder / "checkpoint"

    def run(self, options=None):
        rows = self.spark.readStream.format("parka").options(**(options or {}))
        writer = rows.load(self.source.path).writeStream.format("parka").options(**t.HUDI_OPTIONS)
        writer.option(t.OPERATION, "insert").option("checkpointLocation", str(self.checkpoint))
        query = writer.start(self.target)
        try:
            query.processAllAvailable()
        finally:
            query.stop()
        return [progress.batchId for progress in query.recentProgress if progress.numInputRows]

    def forget_commit(self, batch):
        """As if the driver had died between the table's commit and Spark's record of it."""
        for name in (str(batch), f".{batch}.crc"):
            (self.checkpoint / "commits" / name).unlink()


def test_a_restarted_stream_writes_each_row_once(spark, tmp_path):
    copy = Copy(spark, tmp_path)
    copy.source.upsert(t.arrow(t.trips(range(10))))
    assert copy.run() == [0]
    copy.forget_commit(0)
    copy.source.upsert(t.arrow(t.trips(range(10, 15))))
    assert copy.run() == [0, 1]
    t.check(copy.target, t.trips(range(15)))
    assert len(t.writes(copy.target)) == 2

    # Another query, whose batch 0 is new.
    shutil.rmtree(copy.checkpoint)
    start = copy.source.scan().position
    copy.source.upsert(t.arrow(t.trips([20])))
    assert copy.run({"hoodie.datasource.streaming.startOffset": start}) == [0]
    t.check(copy.target, t.trips([*range(15), 20]))


@pytest.mark.slow
def test_a_stream_from_latest_keeps_its_start_over_a_restart(spark, tmp_path):
    copy, latest = Copy(spark, tmp_path), {"hoodie.datasource.streaming.startOffset": "latest"}
    copy.source.upsert(t.arrow(t.trips([1])))
    assert copy.run(latest) == []
    copy.forget_commit(0)
    copy.source.upsert(t.arrow(t.trips([2])))
    assert copy.run(latest) == [1]
    t.check(copy.target, t.trips([2]))


@pytest.mark.slow
def test_a_running_stream_keeps_a_complete_result(spark, tmp_path, path):
    source = parka.Table.create(tmp_path / "source", t.SCHEMA, **t.DEFINITION)
    counts = spark.readStream.format("parka").load(source.path).groupBy("city").count()
    writer = counts.writeStream.format("parka").outputMode("complete")
    query = writer.option("checkpointLocation", str(tmp_path / "checkpoint")).start(path)
    try:
        for ids in ([], [0, 1], [3]):
            source.upsert(t.arrow(t.trips(ids)))
            query.processAllAvailable()
    finally:
        query.stop()
    expected = [{"city": "oslo", "count": 2}, {"city": "paris", "count": 1}]
    assert_same_rows(parka.Table(path).scan().to_arrow(), expected)


@pytest.mark.slow
def test_a_stream_of_change_data_that_stops_by_itself(spark, tmp_path, path):
    source = parka.Table.create(tmp_path / "source", t.SCHEMA, **t.DEFINITION)
    reader = spark.readStream.format("parka")
    changes = reader.option("hoodie.datasource.query.incremental.format", "cdc").load(source.path)
    writer = changes.writeStream.format("parka").trigger(availableNow=True)
    writer.option("checkpointLocation", str(tmp_path / "checkpoint"))
    for change in (source.insert, source.delete):
        change(t.arrow(t.trips([1])))
        writer.start(path).awaitTermination()
    assert_same_rows(parka.Table(path).scan("op").to_arrow(), [{"op": "i"}, {"op": "d"}])
