"""A table on MinIO, whose address and keys are only in the session's settings."""

import pytest

import parka
import parka.spark
from remote.stores import KEY_ID, SECRET, Place, running_minio
from spark import trips as t
from support.checked_table import ALWAYS_LOG
from support.rows import assert_same_rows


@pytest.mark.slow
def test_writes_a_read_and_a_compaction(spark, tmp_path):
    with running_minio(tmp_path) as store:
        place, session = Place(store, "trips"), spark.newSession()
        access = {"endpoint": f"http://{store.address}", "access.key": KEY_ID, "secret.key": SECRET}
        for name, value in access.items():
            session.conf.set(f"spark.hadoop.fs.s3a.{name}", value)
        parka.spark.register(session)
        url, old, new = "s3a://lake/trips", t.trips(range(60)), t.trips(range(40, 80), 2, "b")

        parka.spark.write(
            t.frame(session, old), url, type="mor", options=ALWAYS_LOG, **t.DEFINITION
        )
        t.frame(session, new).write.format("parka").mode("append").save(url)
        read = session.read.format("parka").load(url).select(*t.SCHEMA.names)
        assert_same_rows(read.toArrow(), old[:40] + new)

        table = parka.spark.table(session, url)
        assert not table.compact().idle
        assert_same_rows(table.scan(read_optimized=True).to_arrow(), old[:40] + new)
        assert table.verify().findings == []
        assert [name for name in place.files() if "/staging/" in name] == []
