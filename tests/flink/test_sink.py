"""A changelog reaches the table exactly once, one checkpoint to a commit."""

import shutil

import pyarrow as pa
import pytest

import parka
from flink.cluster import BATCH, CHECKPOINTED, FlinkError
from flink.trips import COLUMNS, EAGER, KEYED, create, trip
from remote.loopback import wait_until

MOR = {"table.type": "MERGE_ON_READ"}
BUCKETS = {"index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 3}
ORDERED = {"precombine.field": "ts"}
NO_LAST_CHECKPOINT = CHECKPOINTED | {
    "execution.checkpointing.checkpoints-after-tasks-finish.enabled": False
}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("options", "index"),
    [
        ({}, "global_simple"),
        slow(MOR | BUCKETS | ORDERED, "bucket"),
        slow(MOR | ORDERED, "global_simple"),
        slow(MOR | {"index.type": "RECORD_INDEX"}, "record"),
        slow({"index.global.enabled": "false", "write.table.version": 6}, "simple"),
        slow(BUCKETS, "bucket"),
    ],
)
def test_each_checkpoint_is_one_commit_of_the_models_rows(trips, options, index):
    trips.start(options)
    for checkpoint in range(1, 4):
        before = trips.expected()
        trips.churn(150)
        assert trips.rows() == before
        trips.commit()
        assert trips.rows() == trips.expected()
        assert trips.commits() == checkpoint
    trips.flink.checkpoint(trips.job)  # of no rows
    trips.churn(50)
    trips.finish()
    trips.check()
    assert trips.commits() == 4
    table = parka.Table(trips.path)
    assert table.info().index == index
    if index == "bucket":
        assert {int(file.file_id[:8]) for file in table.files()} == {0, 1, 2}


@pytest.mark.parametrize("keyed", [False, slow(True)])
def test_a_task_manager_dies_in_the_middle_of_a_write(trips, keyed):
    feed = trips.churn if keyed else trips.append
    trips.start(MOR | EAGER, keyed=keyed)
    for _ in range(2):
        feed(20)
        trips.commit()
        committed = trips.expected()
        feed(20)
        staged = wait_until(trips.staged, "staged rows")[0]
        # What a process that is killed outright leaves: a mini-cluster's tasks still tidy up.
        shutil.copy(staged, staged.with_name(staged.name.replace("-", "-0", 1)))
        trips.flink.call("kill")
        assert trips.rows() == committed
    trips.flink.checkpoint(trips.job)
    wait_until(lambda: not trips.staged(), "the strays to go")
    trips.finish()
    trips.check()


def test_a_failed_job_commits_only_its_checkpoints(trips):
    trips.start(EAGER, CHECKPOINTED | {"restart-strategy.type": "none"})
    trips.churn(20)
    trips.commit()
    committed = trips.expected()
    trips.churn(20)
    wait_until(trips.staged, "staged rows")
    trips.tell("fail")
    with pytest.raises(FlinkError, match="told to fail"):
        trips.flink.wait(trips.job)
    assert trips.rows() == committed
    assert not trips.staged()


def test_a_savepoint_is_committed_by_the_first_job_that_restores_it(trips, tmp_path):
    trips.start(keyed=False)
    trips.append(10)
    trips.commit()
    trips.append(10)
    savepoint = trips.flink.call("savepoint", job=trips.job, text=tmp_path / "savepoints")
    trips.flink.call("cancel", job=trips.job)
    assert len(trips.rows()) == 10

    restored = CHECKPOINTED | {"execution.state-recovery.path": savepoint}
    trips.start(settings=restored, keyed=False)
    trips.flink.checkpoint(trips.job)
    trips.check()
    trips.flink.call("cancel", job=trips.job)

    trips.start(settings=restored, keyed=False)
    trips.append(5)
    trips.flink.checkpoint(trips.job)
    trips.append(5)
    trips.flink.call("stop", job=trips.job, text=tmp_path / "savepoints")
    trips.check()


@pytest.mark.parametrize("options", [BUCKETS, slow({}), slow(BUCKETS | EAGER)])
def test_the_ordering_column_outranks_the_order_of_events(trips, options):
    trips.start(ORDERED | options)
    rows = [trip(id_, ts=5) for id_ in range(5)]
    trips.send(*(("+I", row) for row in rows))
    trips.commit()
    trips.send(
        *[("-U", rows[0]), ("+U", trip(0, ts=3, fare=1))],  # late
        *[("-D", rows[1]), ("+I", trip(1, ts=5, fare=1))],  # a tie
        *[("-U", rows[2]), ("+U", trip(2, "lima", ts=5))],
        *[("-U", rows[3]), ("+U", trip(3, ts=6)), ("-D", trip(3, ts=6))],
        ("-D", trip(4, ts=4)),  # late
    )
    trips.finish()
    assert trips.rows() == [
        [0, "paris", 5, 0],
        [1, "paris", 5, 1],
        [2, "lima", 5, 0],
        [4, "paris", 5, 0],
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        slow(NO_LAST_CHECKPOINT),
        slow(CHECKPOINTED | {"execution.checkpointing.unaligned.enabled": True}),
    ],
)
def test_a_stream_that_ends_is_committed(trips, settings):
    trips.start(settings=settings)
    trips.churn(100)
    trips.finish()
    trips.check()
    assert trips.commits() == 1


@pytest.mark.slow
def test_a_job_that_restarts_after_its_last_commit_repeats_no_row(flink, trips):
    trips.declare({}, NO_LAST_CHECKPOINT, keyed=False)
    flink.sql("CREATE TABLE endless (n BIGINT) WITH ('connector'='datagen', 'rows-per-second'='2')")
    flink.sql("CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole')")
    job = flink.start(
        "EXECUTE STATEMENT SET BEGIN INSERT INTO trips SELECT * FROM events;"
        " INSERT INTO nowhere SELECT id FROM events UNION ALL SELECT n FROM endless; END"
    )
    trips.append(10)
    trips.tell("end")
    wait_until(trips.commits, "the last commit")
    trips.take_back_end()
    flink.kill_all()
    trips.send()
    flink.checkpoint(job)
    wait_until(lambda: not trips.staged(), "the staged rows to go")
    trips.check()


def test_a_small_batch_size_still_holds_many_rows(trips, tmp_path):
    trips.start({"write.batch.size": 0.05, "write.tasks": 1}, keyed=False)
    trips.append(100)
    trips.flink.call("savepoint", job=trips.job, text=tmp_path / "savepoints")
    assert len(trips.staged()) == 1


@pytest.mark.parametrize("key", ["id", slow("at.id")])
def test_a_row_leaves_a_partition_that_a_nested_field_names(flink, trips, key):
    flink.session({})
    options = {
        "hoodie.table.recordkey.fields": key,
        "hoodie.datasource.write.partitionpath.field": "at.n",
    }
    flink.sql(create("t", trips.path, "id INT, `at` ROW<id INT, n BIGINT>", options))
    counts = "SELECT id, COUNT(*) AS n FROM (VALUES 7, 7) AS v(id) GROUP BY id"
    flink.insert(f"INSERT INTO t SELECT id, ROW(id, n) FROM ({counts})")
    rows = parka.Table(trips.path).scan().to_arrow().to_pylist()
    assert rows == [{"id": 7, "at": {"id": 7, "n": 2}}]


def test_an_empty_key_fails_the_job_before_a_checkpoint_holds_it(flink, trips):
    flink.session(CHECKPOINTED | {"restart-strategy.type": "none"})
    flink.sql(create("t", trips.path, "name STRING PRIMARY KEY NOT ENFORCED"))
    with pytest.raises(FlinkError, match="null or empty"):
        flink.insert("INSERT INTO t VALUES ('a'), ('')")
    assert not trips.staged()


def test_batch_jobs_upsert_and_overwrite(flink, trips):
    flink.sql(create("t", trips.path, KEYED, partitioned=True))
    flink.insert("INSERT INTO t VALUES (1, 'a', 0, 1), (2, 'b', 0, 2), (1, 'c', 0, 3)")
    assert trips.rows() == [[1, "c", 0, 3], [2, "b", 0, 2]]
    flink.insert("INSERT OVERWRITE t PARTITION (city = 'b') VALUES (3, 0, 4), (3, 0, 5)")
    assert trips.rows() == [[1, "c", 0, 3], [3, "b", 0, 5]]
    assert not trips.staged()


@pytest.mark.slow
def test_no_rows_overwrite_a_table(flink, trips):
    parka.write(trips.path, pa.Table.from_pylist([trip(1)]))
    flink.sql(create("t", trips.path, COLUMNS))
    flink.insert("INSERT OVERWRITE t SELECT * FROM t WHERE fare > 5")
    assert trips.rows() == []


@pytest.mark.slow
def test_a_batch_job_survives_a_task_manager(flink, trips, tmp_path):
    rows = [trip(id_, f"city{id_ % 4}") for id_ in range(300)]
    parka.write(tmp_path / "in", pa.Table.from_pylist(rows), partition_by="city")
    trips.model = dict(enumerate(rows))
    restarts = {name: value for name, value in CHECKPOINTED.items() if "restart" in name}
    flink.session(BATCH | restarts | {"execution.batch.adaptive.auto-parallelism.enabled": False})
    flink.sql(create("source", tmp_path / "in", COLUMNS))
    flink.sql(create("t", trips.path, COLUMNS, EAGER))
    job = flink.start("INSERT INTO t SELECT slowly(id), city, ts, fare FROM source")
    flink.wait_for_progress(5)
    flink.kill_all()
    flink.wait(job)
    assert flink.call("progress") > len(rows)
    trips.check()
    assert trips.commits() == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("(2, 'a', CAST(NULL AS BIGINT), 0)", "ordering value .* is null"),
        ("(2, '..', 0, 0)", r"'\.\.'"),
    ],
)
def test_a_bad_row_fails_a_batch_job_whole(flink, trips, values, message):
    flink.sql(create("t", trips.path, KEYED, ORDERED | EAGER, partitioned=True))
    with pytest.raises(FlinkError, match=message):
        flink.insert(f"INSERT INTO t VALUES (1, 'a', 0, 0), {values}")
    trips.check()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (f"{COLUMNS}, PRIMARY KEY (ts) NOT ENFORCED", {}, "key"),
        ("id BIGINT, city STRING, ts BIGINT", {}, "fare"),
        (KEYED, MOR, "COPY_ON_WRITE"),
        (KEYED, {"write.task": 1}, "Unsupported options"),
        (KEYED, {"hoodie.no.such": 1}, "unknown or unsupported"),
        (KEYED, {"write.operation": "delete"}, "must be upsert"),
        (KEYED, {"write.batch.size": 0}, "above 0"),
        (f"{COLUMNS}, m MAP<INT, INT>", {}, "keys of Hudi's maps"),
        (f"{COLUMNS}, t TIMESTAMP(9)", {}, "microseconds"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_job(flink, trips, columns, options, message):
    parka.write(trips.path, pa.Table.from_pylist([trip(1)]), key="id")
    flink.sql(create("t", trips.path, columns, options))
    with pytest.raises(FlinkError, match=message):
        flink.start("INSERT INTO t (id, ts) VALUES (1, 1)")
    assert trips.commits() == 1


def test_a_table_without_a_key_takes_no_updates(flink, trips):
    flink.session({})
    flink.sql(create("t", trips.path, "n INT, total BIGINT"))
    with pytest.raises(FlinkError, match="doesn't support consuming update"):
        flink.start("INSERT INTO t SELECT n, COUNT(*) FROM (VALUES 1, 1) AS v(n) GROUP BY n")


def test_checkpoints_must_be_exact(trips):
    with pytest.raises(FlinkError, match="needs the checkpointing mode EXACTLY_ONCE"):
        trips.start(settings=CHECKPOINTED | {"execution.checkpointing.mode": "AT_LEAST_ONCE"})
