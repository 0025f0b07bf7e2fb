"""The connector's parts, called as Spark calls them. These need no JVM."""

import time
from types import SimpleNamespace

import pytest
from pyspark.sql import DataFrame

import parka
import parka.spark
from parka import distributed
from parka.spark._query import Query
from parka.spark._writers import BatchWriter
from spark import trips as t

DELETE = {t.OPERATION: "delete"}
EMPTY_PAYLOAD = {
    "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model.EmptyHoodieRecordPayload"
}


def ids_at(path, options=None):
    splits = Query(path, options or {}).splits(["id"], None)
    scans = (distributed.load_scan(split).to_arrow() for split in splits)
    return sorted(i for rows in scans for i in rows["id"].to_pylist())


@pytest.mark.parametrize(
    ("below", "ids"),
    [
        ("*/*/*/*", [0, 1, 2]),
        ("{oslo,rome}/*", [0, 2]),
        ("{o*,{paris,lima}}/*.parquet", [0, 1]),
        ("[^o]*/*", [1, 2]),
        ("oslo/missing/*", []),
    ],
)
def test_wildcards_are_hadoops(path, below, ids):
    parka.write(path, t.arrow(t.trips(range(3))), **t.DEFINITION)
    assert ids_at(f"{path}/{below}") == ids


def test_time_travel_to_14_digits_is_to_the_start_of_that_second(path):
    parka.write(path, t.arrow(t.trips([0])), **t.DEFINITION)
    time.sleep(1.01 - time.time() % 1)
    second = parka.write(path, t.arrow(t.trips([1]))).instant
    assert ids_at(path, {"as.of.instant": second[:14]}) == [0]
    assert ids_at(path, {"as.of.instant": second}) == [0, 1]


@pytest.mark.parametrize(
    ("options", "definition", "ts"),
    [
        (DELETE, t.DEFINITION, 0),
        (EMPTY_PAYLOAD, t.DEFINITION, 0),
        (DELETE, {**t.DEFINITION, "partition_by": "ts"}, 5),
        (DELETE, {**t.DEFINITION, "ordering": "id"}, 0),
    ],
)
def test_the_formats_delete_goes_by_key(path, options, definition, ts):
    parka.write(path, t.arrow(t.trips(range(2), ts=5)), **definition)
    writer = BatchWriter(path, options, t.SCHEMA, overwrite=False)
    writer.commit([writer.write(t.arrow(t.trips([0], ts)).to_batches())])
    t.check(path, t.trips([1], ts=5))


def test_spark_connect_is_refused(path):
    class Remote(DataFrame):  # as Spark Connect's, whose session has no context
        isStreaming = False
        sparkSession = SimpleNamespace(conf={})

    with pytest.raises(parka.UnsupportedError, match="Spark Connect"):
        parka.spark.write(object.__new__(Remote), path)
    with pytest.raises(parka.UnsupportedError, match="Spark Connect"):
        parka.spark.table(Remote.sparkSession, path)
    with pytest.raises(parka.InvalidArgumentError, match="a SparkSession"):
        parka.spark.table(path, path)


def test_an_attempt_that_outlives_its_job_leaves_nothing(path, monkeypatch):
    writer = BatchWriter(path, t.HUDI_OPTIONS, t.SCHEMA, overwrite=False)
    batches = t.arrow(t.trips([1])).to_batches()
    winner, stage = writer.write(batches), distributed.stage

    def overtaken(*arguments, **how):
        writer.commit([winner])
        return stage(*arguments, **how)

    monkeypatch.setattr(distributed, "stage", overtaken)
    for _ in ("while it stages", "before it starts"):
        with pytest.raises(parka.IoError, match="has ended"):
            writer.write(batches)
        t.check(path, t.trips([1]))
