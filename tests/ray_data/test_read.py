"""Each kind of query against the model."""

import pyarrow.compute as pc
import pytest

import parka
import parka.ray
from ray_data.trips import SCHEMA, Trips, rows_of, without_commit_time
from support.model import COMMIT_TIME
from support.rows import assert_same_rows


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """A load into base files, and then updates and deletes in logs."""
    table = Trips(tmp_path_factory.mktemp("trips"))
    table.parka_write("bulk_insert", table.trips(range(30), ts=1))
    table.parka_write("upsert", table.trips(range(10, 20), ts=2))
    table.parka_write("delete", table.trips(range(15, 25), ts=3))
    return table


def check(dataset, expected):
    assert_same_rows(rows_of(dataset), without_commit_time(expected))


def test_a_snapshot_has_a_block_for_each_file_group(table):
    dataset = parka.ray.read(table.path)
    assert dataset.schema().names == SCHEMA.names
    held = dataset.materialize()
    assert held.num_blocks() == 3
    check(held, table.model.snapshot())


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 7])
def test_the_number_of_blocks_can_be_chosen(table, count):
    check(parka.ray.read(table.path, override_num_blocks=count), table.model.snapshot())


@pytest.mark.parametrize("filter", ["ts = 2", pc.field("ts") == 2], ids=["text", "expression"])
def test_columns_and_filters(table, filter):
    expected = [{"id": r["id"], "tags": r["tags"]} for r in table.model.snapshot() if r["ts"] == 2]
    check(parka.ray.read(table.path, ["id", "tags"], filter), expected)


def test_meta_columns(table):
    rows = rows_of(parka.ray.read(table.path, "id", meta=True))
    expected = {row["id"]: row[COMMIT_TIME] for row in table.model.snapshot()}
    assert {row["id"]: row[COMMIT_TIME] for row in rows} == expected


def test_time_travel_and_base_files(table):
    first, second, _ = table.model.instants
    check(parka.ray.read(table.path, as_of=second), table.model.snapshot(second))
    check(parka.ray.read(table.path, read_optimized=True), table.model.snapshot(first))


def test_changes(table):
    first, second, _ = table.model.instants
    check(parka.ray.read(table.path, since=first), table.model.changes(first))
    check(parka.ray.read(table.path, since=first, until=second), table.model.changes(first, second))


def test_change_data(tmp_path):
    options = {"hoodie.table.cdc.enabled": "true"}
    first = parka.write(tmp_path, {"id": [1, 2], "n": [0, 0]}, key="id", options=options)
    parka.write(tmp_path, {"id": [1], "n": [5]})
    parka.write(tmp_path, {"id": [2]}, "delete")
    rows = rows_of(parka.ray.read(tmp_path, since=first, cdc=True))
    assert [(r["op"], r["before"], r["after"]) for r in sorted(rows, key=lambda r: r["ts_ms"])] == [
        ("u", {"id": 1, "n": 0}, {"id": 1, "n": 5}),
        ("d", {"id": 2, "n": 0}, None),
    ]


def test_no_rows_still_have_columns(table):
    dataset = parka.ray.read(table.path, ["id"], "city = 'oslo'").materialize()
    assert (dataset.count(), dataset.schema().names) == (0, ["id"])


@pytest.mark.slow
def test_a_limit(table):
    assert len(parka.ray.read(table.path, "id").take(4)) == 4


def test_a_dataset_keeps_its_snapshot_and_a_scan_says_where_to_go_on(tmp_path):
    parka.write(tmp_path, {"id": [1], "n": [0]}, key="id", type="mor")
    scan = parka.Table(tmp_path).scan()
    dataset = parka.ray.from_scan(scan)
    parka.write(tmp_path, {"id": [1, 2], "n": [1, 1]})
    check(dataset, [{"id": 1, "n": 0}])
    check(parka.ray.read(tmp_path, since=scan.position), [{"id": 1, "n": 1}, {"id": 2, "n": 1}])


def test_wrong_arguments_are_refused_at_once(table, tmp_path):
    with pytest.raises(parka.TableNotFoundError):
        parka.ray.read(tmp_path)
    for wrong in [{"columns": "nope"}, {"cdc": True}, {"since": "earliest", "as_of": "2024-01-01"}]:
        with pytest.raises(parka.InvalidArgumentError):
            parka.ray.read(table.path, **wrong)
