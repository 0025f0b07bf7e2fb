"""Tables that earlier releases wrote keep opening, whole.

`python tests/test_stored_tables.py` adds the installed release's tables to tests/stored. An archive
that is there must never be written again. Run it under `NO_FAKE_STAT=1 faketime 2024-06-01`, so
that the tables take another commit on a machine whose clock is behind. The variable keeps the
files' times true, by which a stream knows them.
"""

import itertools
import shutil
import tempfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import parka
from support.checked_table import NO_SERVICES
from support.counters import KINDS, all_at, count_up, create, pending, values_of
from support.streams import column_of, land_ids

STORED = Path(__file__).with_name("stored")
FORMATS = ["parquet", "orc"]
INDEXED = [
    *itertools.product(["record", "bloom", "bucket", "consistent_bucket"], [6, 8, 9]),
    ("partitioned_record", 9),
]


def unpack(release, folder):
    [archive] = STORED.glob(f"{release}.*")
    shutil.unpack_archive(archive, folder)


def row(key, ts, **more):
    city = "são paulo/sp" if key % 2 else "oslo"
    values = {"price": Decimal(key) + Decimal("0.25"), "day": date(2024, 1, ts), "tags": [ts, None]}
    return {"id": key, "ts": ts, "city": city, **values, **more}


# The rows after each commit of write_history.
HISTORY = [
    [row(1, 1), row(2, 1), row(3, 1)],
    [row(1, 2), row(2, 1), row(3, 1), row(4, 2)],
    [row(1, 2), row(2, 1), row(4, 2)],
    [row(1, 2), row(6, 3)],
    [row(1, 4, note="new"), row(6, 3, note=None)],
]


def write_history(path, table_type, version):
    spec = {"key": "id", "ordering": "ts", "partition_by": "city", "table_version": version}
    options = {"hoodie.parquet.small.file.limit": 0, **NO_SERVICES}
    parka.write(path, HISTORY[0], type=table_type, options=options, **spec)
    table = parka.Table(path)
    table.upsert([row(1, 2), row(4, 2)])
    table.delete(where="id = 3")
    table.overwrite([row(6, 3)], partitions=True)
    table.upsert([row(1, 4, note="new")])


def write_serviced_history(path, table_type, version, base_format):
    """Leaves an archive, a savepoint, a clean, a rollback, merged logs and pending plans."""
    options = {**NO_SERVICES, "hoodie.table.base.file.format": base_format}
    table, _ = create(path, table_type, version, options)
    count_up(table, [1, 2, 3])
    table.savepoint(comment="three")
    count_up(table, [4])
    table.compact()
    table.cluster(order_by=["id", "n"], curve="hilbert")
    table.rollback(count_up(table, [5, 6, 7])[-1])
    table.compact(logs_only=True)
    table.clean(keep_commits=2)
    table.archive(keep_commits=1)
    table.cluster(order_by="n", partitions="odd", schedule=True)
    table.compact(schedule=True)


def write_indexed_history(path, index, version):
    """Leaves every index that the version can have, compacted once and with logs after that."""
    spec = {"key": "id", "ordering": "ts", "partition_by": "city", "table_version": version}
    options = {"hoodie.metadata.compact.max.delta.commits": 3, **NO_SERVICES}
    if "bucket" in index:
        options["hoodie.bucket.index.num.buckets"] = 2
    parka.write(path, HISTORY[0], type="mor", index=index, options=options, **spec)
    table = parka.Table(path)
    table.create_index("bloom_filters")
    if version > 6:
        table.create_index("partition_stats")
    if version > 6 and index != "partitioned_record":
        table.create_index("secondary_index", ["ts"])
    table.upsert([row(1, 2), row(4, 2)])
    table.delete(where="id = 3")
    table.upsert([row(6, 3)])
    table.upsert([row(2, 4)])


@pytest.mark.parametrize(("index", "version"), INDEXED)
@pytest.mark.parametrize("release", ["0.3.0", "0.4.0", "0.5.0", "0.6.0", "0.6.1"])
def test_a_stored_table_is_read_and_written_through_its_indexes(tmp_path, release, index, version):
    unpack(release, tmp_path)
    table = parka.Table(tmp_path / f"{index}_v{version}")
    indexes = {info.name: info.state for info in table.indexes()}
    assert len(indexes) >= 3
    assert (table.info().index, set(indexes.values())) == (index, {"ready"})
    assert table.verify_indexes().findings == []
    assert table.get([2, 3]).to_arrow().to_pylist() == [row(2, 4)]
    assert table.scan(filter="ts = 2").to_arrow().sort_by("id")["id"].to_pylist() == [1, 4]
    commit = table.upsert([row(6, 5), row(3, 5)])
    assert (commit.inserted, commit.updated) == (1, 1)
    assert {info.name: info.state for info in table.indexes()} == indexes
    assert table.verify().findings == []


@pytest.mark.parametrize("base_format", FORMATS)
@pytest.mark.parametrize(("table_type", "version"), KINDS)
@pytest.mark.parametrize("release", ["0.2.0", "0.3.0", "0.4.0", "0.5.0", "0.6.0", "0.6.1"])
def test_a_stored_table_finishes_its_plans_and_is_restored(
    tmp_path, release, table_type, version, base_format
):
    unpack(release, tmp_path)
    table = parka.Table(tmp_path / f"{table_type}_v{version}_{base_format}")
    assert values_of(table.scan()) == all_at(6)
    assert pending(table)
    table.maintain()
    assert (values_of(table.scan(read_optimized=True)), pending(table)) == (all_at(6), [])
    [savepoint] = table.savepoints()
    table.restore(savepoint)
    assert values_of(table.scan()) == all_at(3)
    assert table.verify().findings == []


@pytest.mark.parametrize(("table_type", "version"), KINDS)
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0", "0.4.0", "0.5.0", "0.6.0", "0.6.1"])
def test_a_stored_table_gives_every_commit_and_takes_another(
    tmp_path, release, table_type, version
):
    unpack(release, tmp_path)
    table = parka.Table(tmp_path / f"{table_type}_v{version}")
    for commit, rows in zip(table.timeline(), HISTORY, strict=True):
        assert table.scan(as_of=commit).to_arrow().sort_by("id").to_pylist() == rows
    commit = table.upsert([row(1, 5, note=None), row(8, 5, note=None)])
    assert (commit.inserted, commit.updated) == (1, 1)
    assert len({file.file_id for file in table.files()}) == 3, "a stored option was lost"


def write_evolved_history(path, table_type, version):
    """A partial update before the first column id, and change logs."""
    spec = {"key": "id", "ordering": "ts", "type": table_type, "table_version": version}
    for name, options in [("evolved", {}), ("logged", {"hoodie.table.cdc.enabled": "true"})]:
        rows = [
            {"id": key, "ts": 1, "b": f"b{key}", "c": "c", "price": Decimal("12.34")}
            for key in (1, 2)
        ]
        narrow = pa.Table.from_pylist(rows)
        parka.write(path / name, narrow, options=NO_SERVICES | options, **spec)
        parka.Table(path / name).update([{"id": 1, "b": "new"}])
    wider = parka.RetypeColumn("price", pa.decimal128(12, 4))
    parka.Table(path / "evolved").alter(parka.DropColumn("c"), parka.RenameColumn("b", "c"), wider)


@pytest.mark.parametrize(("table_type", "version"), KINDS)
@pytest.mark.parametrize("release", ["0.5.0", "0.6.0", "0.6.1"])
def test_a_stored_table_keeps_its_column_ids_and_change_logs(
    tmp_path, release, table_type, version
):
    unpack(release, tmp_path)
    evolved, logged = (
        parka.Table(tmp_path / f"{table_type}_v{version}_changed" / name)
        for name in ["evolved", "logged"]
    )
    evolved.update([{"id": 2, "price": Decimal("0.0001")}])
    rows = evolved.scan(["c", "price"]).to_arrow().sort_by("c").to_pylist()
    assert rows == [
        {"c": "b2", "price": Decimal("0.0001")},
        {"c": "new", "price": Decimal("12.34")},
    ]
    [change] = logged.changes(logged.timeline()[0], cdc=True, columns="b").to_arrow().to_pylist()
    assert (change["before"], change["after"]) == ({"b": "b1"}, {"b": "new"})
    assert evolved.verify().findings == logged.verify().findings == []


def stream_ids(path, ids, **spec):
    """From a folder that is made anew, since an archive would not keep its files' times."""
    with tempfile.TemporaryDirectory() as folder:
        land_ids(Path(folder), ids)
        return parka.stream(path, folder, "insert", batch_size=1, **spec)


def write_streamed_history(path, table_type, version):
    stream_ids(path, [2, 4, 6], key="id", type=table_type, table_version=version)
    parka.Table(path).archive(keep_commits=1)


@pytest.mark.parametrize(("table_type", "version"), KINDS)
@pytest.mark.parametrize("release", ["0.6.0", "0.6.1"])
def test_a_stored_table_carries_its_stream_on(tmp_path, release, table_type, version):
    unpack(release, tmp_path)
    path = tmp_path / f"{table_type}_v{version}_streamed"
    assert stream_ids(path, [2, 3, 4, 6, 7]).records == 2
    assert column_of(path) == [2, 3, 4, 6, 7]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for table_type, version in KINDS:
            name = f"{table_type}_v{version}"
            write_history(Path(folder, name), table_type, version)
            write_evolved_history(Path(folder, f"{name}_changed"), table_type, version)
            write_streamed_history(Path(folder, f"{name}_streamed"), table_type, version)
            for base_format in FORMATS:
                write_serviced_history(
                    Path(folder, f"{name}_{base_format}"), table_type, version, base_format
                )
        for index, version in INDEXED:
            write_indexed_history(Path(folder, f"{index}_v{version}"), index, version)
        shutil.make_archive(STORED / parka.__version__, "xztar", folder)
