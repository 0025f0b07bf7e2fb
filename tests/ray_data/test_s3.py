"""A table on MinIO, whose address and keys are only in the options."""

import pytest
import ray.data

import parka.ray
from ray_data.trips import rows_of
from remote.stores import KEY_ID, SECRET, Place, running_minio
from support.checked_table import ALWAYS_LOG
from support.rows import assert_same_rows


@pytest.mark.slow
def test_writes_a_read_and_a_compaction(tmp_path):
    old = [{"id": i, "n": 0} for i in range(60)]
    new = [{"id": i, "n": 1} for i in range(40, 80)]
    with running_minio(tmp_path) as store:
        place = Place(store, "counters")
        access = {"endpoint": f"http://{store.address}", "access.key": KEY_ID, "secret.key": SECRET}
        options = ALWAYS_LOG | {f"fs.s3a.{name}": value for name, value in access.items()}
        for rows in (old, new):
            parka.ray.write(ray.data.from_items(rows), place, key="id", type="mor", options=options)
        assert_same_rows(rows_of(parka.ray.read(place, options=options)), old[:40] + new)

        table = parka.ray.table(place, options)
        assert not table.compact().idle
        assert_same_rows(table.scan(read_optimized=True).to_arrow(), old[:40] + new)
        assert table.verify().findings == []
        assert [name for name in place.files() if "/staging/" in name] == []
