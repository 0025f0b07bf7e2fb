"""Each operation against the model, and datasets whose blocks differ."""

import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import ray.data

import parka
import parka.ray
from ray_data.trips import SMALL_TASKS, Trips
from remote.loopback import wait_until
from support.model import Index
from support.rows import assert_same_rows

slow = pytest.mark.slow


def stored(path):
    return parka.Table(path).scan().to_arrow().sort_by("id")


def blocks(*columns):
    return ray.data.from_arrow([pa.table(block) for block in columns])


@pytest.mark.parametrize(
    ("table_type", "index"),
    [
        ("cow", "simple"),
        pytest.param("mor", "record", marks=slow),
        pytest.param("mor", "simple", marks=slow),
        pytest.param("mor", "bucket", marks=slow),
        pytest.param("cow", "global_bloom", marks=slow),
    ],
)
def test_every_operation_leaves_the_models_rows(tmp_path, table_type, index):
    table = Trips(tmp_path / "trips", table_type, Index(index))
    table.ray_write("bulk_insert", table.trips(range(60), ts=5))
    table.ray_write("insert", table.trips(range(60, 75), ts=5))
    # Keys come again in other blocks: as ties, as older rows, and in other partitions.
    changes = table.trips(range(40, 90), ts=6) + table.trips(range(50, 85), ts=6)
    changes += table.trips(range(30, 45), ts=4) + table.trips(range(8), ts=7, shift=1)
    table.ray_write("upsert", changes)
    table.ray_write("delete", [{"id": i, "city": "lagos"} for i in range(9, 120, 6)])
    table.check_parka()
    table.ray_write("overwrite_partitions", table.trips(range(201, 230, 3), ts=1))
    table.check_parka_snapshot()
    table.ray_write("overwrite", table.trips(range(300, 312), ts=1))
    table.check_parka_snapshot()
    table.check_no_stray_file()


def test_an_update_changes_only_its_columns(tmp_path):
    parka.write(tmp_path, {"id": [1, 2, 3], "a": list("xyz"), "n": [0, 0, 0]}, key="id")
    changes = blocks({"id": [1], "n": [10]}, {"id": [3, 4], "n": [30, 40]})
    commit = parka.ray.write(changes, tmp_path, "update", options=SMALL_TASKS)
    assert (commit.updated, commit.skipped) == (2, 1)
    assert stored(tmp_path).to_pydict() == {"id": [1, 2, 3], "a": list("xyz"), "n": [10, 0, 30]}

    uneven = blocks({"id": [1], "n": [11]}, {"id": [2], "a": ["b"]})
    with pytest.raises(parka.InvalidInputError, match=r"only some .* have the column 'n'"):
        parka.ray.write(uneven, tmp_path, "update")


def test_the_later_row_wins_a_tie_even_if_its_block_is_ready_first(tmp_path):
    path, last_is_done = tmp_path / "t", tmp_path / "done"

    def hold_one_back(batch):
        if batch["n"][0] == 5:
            last_is_done.touch()
        elif batch["n"][0] == 4:
            wait_until(last_is_done.exists, "the last block")
            time.sleep(1)
        return batch

    dataset = blocks(*({"id": [7], "n": [n]} for n in range(6))).map_batches(hold_one_back)
    parka.ray.write(dataset, path, key="id", options={"parka.task.size": "1"})
    assert stored(path).to_pylist() == [{"id": 7, "n": 5}]
    assert not dataset.context.execution_options.preserve_order


def test_a_first_write_creates_the_table_and_tells_of_its_commit(tmp_path):
    events = []
    dataset = ray.data.range(100, override_num_blocks=4).map(lambda r: {**r, "odd": r["id"] % 2})
    how = {"key": "id", "partition_by": "odd", "type": "mor", "on_commit": events.append}
    commit = parka.ray.write(dataset, tmp_path, "bulk_insert", **how)
    assert (commit.inserted, commit.files_written) == (100, 2), "small blocks share a piece"
    assert [event.instant for event in events] == [commit.instant]
    assert stored(tmp_path).to_pylist() == [{"id": i, "odd": i % 2} for i in range(100)]


@pytest.mark.parametrize("options", [{}, {"parka.task.size": "1"}], ids=["one piece", "many"])
def test_blocks_with_different_schemas_get_one(tmp_path, options):
    dataset = blocks(
        {"id": pa.array([1], pa.int32()), "note": [None], "x": [1], "at": [{"a": 1}], "l": [[]]},
        {"gone": pa.array([], pa.int64())},
        {"x": [2.5], "id": [2], "note": pa.array(["b"]).dictionary_encode(), "l": [["v"]]},
        {"id": [3], "note": ["c"], "x": pa.array([None], pa.string()), "at": [{"b": "z"}]},
    )
    parka.ray.write(dataset, tmp_path, key="id", options=options)
    assert stored(tmp_path).to_pylist() == [
        {"id": 1, "note": None, "x": 1.0, "at": {"a": 1, "b": None}, "l": []},
        {"id": 2, "note": "b", "x": 2.5, "at": None, "l": ["v"]},
        {"id": 3, "note": "c", "x": None, "at": {"a": None, "b": "z"}, "l": None},
    ]


def test_pandas_blocks_convert_as_on_one_machine(tmp_path):
    parka.write(tmp_path, {"id": [0], "n": [5], "note": ["a"]}, key="id")
    frames = [
        pd.DataFrame({"id": [1, 2], "n": [6, np.nan], "note": [np.nan, np.nan]}, index=[8, 3]),
        pd.DataFrame({"id": [3], "n": [7], "note": ["d"]}),
    ]
    dataset = ray.data.from_pandas(frames).union(blocks({"id": [4], "n": [8], "note": ["e"]}))
    parka.ray.write(dataset, tmp_path, options={"parka.task.size": "1"})
    rows = stored(tmp_path)
    assert rows["n"].type == pa.int64()
    assert rows.to_pydict() == {
        "id": [0, 1, 2, 3, 4],
        "n": [5, 6, None, 7, 8],
        "note": ["a", None, None, "d", "e"],
    }


@slow
def test_tensors_of_one_dimension_are_lists(tmp_path):
    def embed(batch):
        return {"id": batch["id"], "vector": np.outer(batch["id"], [1.0, 2.0])}

    dataset = ray.data.range(3, override_num_blocks=1).map_batches(embed)
    parka.ray.write(dataset, tmp_path, key="id")
    assert stored(tmp_path)["vector"].to_pylist() == [[0, 0], [1, 2], [2, 4]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: blocks({"id": [1]}, {"id": ["a"]}), "'id' has the types int64 and string"),
        (lambda: blocks({"id": [1], "x": [2**60 + 1]}, {"id": [2], "x": [0.5]}), "'x' as double"),
        (lambda: ray.data.from_numpy(np.zeros((2, 3, 3))), "'data' has Ray's type"),
        (lambda: blocks({"id": [1]}, {"id": [2, None]}), "id"),
        (lambda: ray.data.from_items([]), "empty dataset"),
    ],
    ids=["types", "lossy cast", "tensor", "null key", "no columns"],
)
def test_bad_input_is_named_and_leaves_no_table(tmp_path, make, message):
    with pytest.raises(parka.InvalidInputError, match=message):
        parka.ray.write(make(), tmp_path / "t", key="id", options={"parka.task.size": "1"})
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == []


@slow
def test_an_empty_dataset_changes_nothing_unless_it_overwrites(tmp_path):
    rows = [{"id": 1, "n": 1}]
    parka.write(tmp_path, rows, key="id")
    emptied = ray.data.range(4, override_num_blocks=2).filter(lambda _: False).materialize()
    for dataset in [emptied, ray.data.from_items([])]:
        for op in ["upsert", "bulk_insert", "update", "delete", "overwrite_partitions"]:
            assert parka.ray.write(dataset, tmp_path, op).instant is None
    assert_same_rows(stored(tmp_path), rows)
    assert parka.ray.write(emptied, tmp_path, "overwrite").instant
    assert stored(tmp_path).num_rows == 0


def test_an_empty_dataset_with_columns_creates_a_table(tmp_path):
    schema = pa.schema({"id": pa.int64(), "note": pa.string()})
    parka.ray.write(ray.data.from_arrow(schema.empty_table()), tmp_path, key="id")
    assert parka.Table(tmp_path).schema.names == schema.names


@slow
def test_a_table_can_be_written_from_its_own_rows(tmp_path):
    parka.write(tmp_path, {"id": [1, 2, 3], "n": [1, 2, 3]}, key="id")
    doubled = parka.ray.read(tmp_path, filter="id > 1").map(lambda r: {**r, "n": 2 * r["n"]})
    assert parka.ray.write(doubled, tmp_path).updated == 2
    assert stored(tmp_path)["n"].to_pylist() == [1, 4, 6]


def test_wrong_arguments_are_refused_before_the_dataset_runs(tmp_path):
    failing = ray.data.range(1).map(lambda _: 1 / 0)
    with pytest.raises(parka.InvalidArgumentError, match="op"):
        parka.ray.write(failing, tmp_path, "merge")
    with pytest.raises(parka.TableNotFoundError):
        parka.ray.write(failing, tmp_path, "delete")
    with pytest.raises(parka.InvalidArgumentError, match=r"ray\.data\.Dataset"):
        parka.ray.write(pa.table({"id": [1]}), tmp_path)
