"""Hudi reads what Flink wrote, and Flink what Hudi wrote."""

import pyarrow as pa
import pytest

from flink.cluster import CHECKPOINTED
from flink.processes import Processes
from flink.test_catalog import use_catalog
from flink.trips import EAGER, as_lists, trip
from remote.loopback import wait_until
from support.releases import RELEASES
from support.spark import Hudi


@pytest.fixture(scope="module")
def hudi(tmp_path_factory):
    with Hudi(RELEASES["1.1.1"], tmp_path_factory.mktemp("spark")) as session:
        yield session


def data_files(table):
    return {*table.glob("[!.]*/*.parquet"), *table.glob("[!.]*/.*.log.*")}


@pytest.mark.parametrize(
    "options",
    [
        {
            "table.type": "MERGE_ON_READ",
            "ordering.fields": "ts",
            "hoodie.bucket.index.num.buckets": 2,
        },
        pytest.param({}, marks=pytest.mark.slow),
        pytest.param({"table.type": "MERGE_ON_READ"}, marks=pytest.mark.slow),
    ],
)
def test_hudi_reads_a_changelog_whose_writer_was_killed_in_a_commit(hudi, trips, tmp_path, options):
    with Processes(trips.flink, tmp_path) as cluster:
        cluster.wait_until_up()
        trips.start(options | EAGER, CHECKPOINTED | cluster.client_settings)
        cluster.wait_for(trips.job, "RUNNING")
        cluster.start_task_manager()  # a spare
        trips.churn(60)
        cluster.checkpoint(trips.job)
        wait_until(lambda: trips.commits() == 1 and not trips.staged(), "the commit")
        committed, files = trips.expected(), data_files(trips.path)

        # Hudi's lock holds the next commit up, until rows are staged that no checkpoint has.
        lock = trips.path / ".hoodie/lock"
        wait_until(lambda: not lock.exists(), "the lock")
        lock.touch()
        trips.churn(60)
        cluster.checkpoint(trips.job)
        sealed = len(trips.staged())
        trips.churn(20)
        wait_until(lambda: len(trips.staged()) > sealed, "staged rows")

        def is_writing():
            # Not inside a storage call, whose temporary file only `repair` would remove.
            return data_files(trips.path) - files and not any(trips.path.rglob(".parka-*.tmp"))

        lock.unlink()
        cluster.kill_task_manager(when=is_writing)
        assert trips.rows() == committed
        abandoned = data_files(trips.path) - files

        trips.tell("end")
        cluster.wait_for(trips.job, "FINISHED")
    trips.check()
    assert trips.commits() == 3
    assert not abandoned & data_files(trips.path)
    assert as_lists(hudi.read(trips.path).to_pylist()) == trips.expected()


@pytest.mark.slow
def test_the_catalog_serves_a_table_that_hudi_wrote(hudi, flink, tmp_path):
    path = tmp_path / "default/trips"
    options = {
        "hoodie.table.name": "trips",
        "hoodie.datasource.write.table.type": "MERGE_ON_READ",
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.partitionpath.field": "city",
    }
    hudi.write(path, pa.Table.from_pylist([trip(1), trip(2)]), "upsert", options)
    hudi.write(path, pa.Table.from_pylist([trip(2, fare=2)]), "upsert", options)
    use_catalog(flink, tmp_path)
    assert sorted(flink.sql("SELECT id, fare FROM trips")) == [[1, 0], [2, 2]]
    flink.insert("INSERT INTO trips (id, city, ts, fare) VALUES (1, 'paris', 0, 1)")
    assert as_lists(hudi.read(path).to_pylist()) == as_lists([trip(1, fare=1), trip(2, fare=2)])
