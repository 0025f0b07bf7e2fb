"""Workers that die, and jobs that fail."""

import pytest
import ray.exceptions

import parka
import parka.ray
from ray_data import faults
from ray_data.trips import SMALL_TASKS, Trips

# The step whose tasks write the files: those of a load, of the shuffle, and of the file groups.
STEPS = [("bulk_insert", "run_on_piece"), ("upsert", "run_on_piece"), ("upsert", "run_task")]


@pytest.fixture
def table(tmp_path):
    table = Trips(tmp_path / "trips")
    table.parka_write("bulk_insert", table.trips(range(30), ts=1))
    return table


def changes(table, op):
    return table.trips(range(30 if op == "bulk_insert" else 15, 60), ts=2)


def check_untouched(table):
    assert [entry.instant for entry in table.open().timeline() if entry.operation] == [
        *table.model.instants
    ]
    table.check_parka_snapshot()
    table.check_no_stray_file()


@pytest.mark.parametrize(("op", "step"), STEPS)
def test_a_killed_worker_leaves_no_duplicate_and_no_stray_file(
    table, tmp_path, monkeypatch, op, step
):
    faults.strike_after(monkeypatch, step, faults.kill_once, tmp_path)
    table.ray_write(op, changes(table, op))
    assert (tmp_path / "struck").exists()
    table.check_parka()
    table.check_no_stray_file()


def test_a_task_is_retried_after_an_error_of_the_store(table, tmp_path, monkeypatch):
    faults.strike_after(monkeypatch, "run_task", faults.fail_once, tmp_path)
    table.ray_write("upsert", changes(table, "upsert"))
    assert (tmp_path / "struck").exists()
    table.check_parka()
    table.check_no_stray_file()


@pytest.mark.parametrize(
    ("op", "step"), [pytest.param(*STEPS[0], marks=pytest.mark.slow), STEPS[2]]
)
def test_a_job_whose_task_fails_for_good_commits_nothing(table, tmp_path, monkeypatch, op, step):
    dataset = table.dataset(changes(table, op))
    with monkeypatch.context() as patch:
        faults.strike_after(patch, step, faults.kill_once, tmp_path)
        with pytest.raises(parka.IoError) as failure:
            parka.ray.write(
                dataset, table.path, op, options=SMALL_TASKS, ray_remote_args={"max_retries": 0}
            )
    assert isinstance(failure.value.__cause__, ray.exceptions.WorkerCrashedError)
    check_untouched(table)
    table.ray_write(op, changes(table, op))
    table.check_parka()


def test_a_dataset_that_fails_commits_nothing(table):
    def check_ids(batch):
        if 59 in batch["id"].to_pylist():
            raise ValueError("no such trip")
        return batch

    dataset = table.dataset(changes(table, "upsert")).map_batches(check_ids, batch_format="pyarrow")
    with pytest.raises(Exception, match="no such trip"):
        parka.ray.write(dataset, table.path)
    check_untouched(table)


def test_a_bad_row_in_one_piece_commits_nothing(table):
    rows = [*changes(table, "bulk_insert"), table.row(id=None, ts=2, city="lima")]
    with pytest.raises(parka.InvalidInputError, match="piece 2"):
        parka.ray.write(table.dataset(rows), table.path, "bulk_insert", options=SMALL_TASKS)
    check_untouched(table)
