"""Bounded and streaming reads of tables that Parka wrote."""

import datetime

import pyarrow as pa
import pytest

import parka
from flink.cluster import CHECKPOINTED, FlinkError
from flink.trips import COLUMNS, KEYED, NAMES, as_lists, create, trip
from remote.loopback import wait_until

STREAMING = {"read.streaming.enabled": "true", "read.streaming.check-interval": 0.05}


def rows_of(*rows):
    return pa.Table.from_pylist(list(rows))


@pytest.fixture
def table(trips):
    spec = {"key": "id", "partition_by": "city", "type": "mor", "index": "global_simple"}
    return parka.Table.create(trips.path, rows_of(trip(0)).schema, **spec)


def wait_for_events(flink, job, count):
    """Flink hands a query's rows over as checkpoints complete."""

    def events():
        flink.checkpoint(job)
        followed = flink.call("followed")
        return len(followed) >= count and followed

    return [(kind, dict(zip(NAMES, row, strict=True))) for kind, row in wait_until(events, "rows")]


def test_each_kind_of_bounded_query(flink, trips, table):
    table.upsert(rows_of(trip(1), trip(2, "lima"), trip(3, "o'hare")))
    second = table.upsert(rows_of(trip(2, "lima", fare=7))).instant
    table.upsert(rows_of(trip(1, fare=9)))
    flink.sql(create("t", trips.path, KEYED, partitioned=True))

    def fares(options):
        hint = ", ".join(f"'{name}' = '{value}'" for name, value in options.items())
        return dict(flink.sql(f"SELECT id, fare FROM t /*+ OPTIONS({hint}) */"))

    assert sorted(flink.sql("SELECT * FROM t")) == trips.rows()
    assert flink.sql("SELECT COUNT(*) FROM t") == [[3]]
    assert fares({"read.end-commit": second}) == {1: 0, 2: 7, 3: 0}
    assert fares({"read.start-commit": second}) == {1: 9, 2: 7}
    assert fares({"read.start-commit": second, "read.end-commit": second}) == {2: 7}
    optimized = table.scan(["id", "fare"], read_optimized=True).to_arrow().to_pydict()
    assert fares({"hoodie.datasource.query.type": "read_optimized"}) == dict(
        zip(*optimized.values(), strict=True)
    )


def test_a_query_reads_only_the_columns_and_partitions_that_it_needs(flink, trips, table):
    table.upsert(rows_of(trip(1, "lima"), trip(2, "o'hare", 300, 5), trip(3, "o'hare", fare=6)))
    for file in (trips.path / "lima").glob("*.parquet"):
        file.write_bytes(bytes(file.stat().st_size))
    flink.sql(create("t", trips.path, COLUMNS.replace("ts BIGINT", "ts TINYINT")))
    where = "city IN ('o''hare', 'rome') AND id >= 2 AND MOD(fare, 2) = 1"
    assert flink.sql(f"SELECT fare, id FROM t WHERE {where}") == [[5, 2]]
    with pytest.raises(FlinkError, match="lima"):
        flink.sql("SELECT id FROM t")


def test_filters_on_dates_and_small_integers_keep_their_meaning(flink, trips):
    days = [datetime.date(2026, 1, day) for day in (1, 2, 3)] + [None]
    parka.write(trips.path, pa.table({"n": pa.array([1, 2, None, 4], "int32"), "order": days}))
    flink.sql(create("t", trips.path, "n INT, `order` DATE"))
    where = "n < 5000000000 AND (`order` >= DATE '2026-01-02' OR n = 4)"
    assert sorted(flink.sql(f"SELECT n FROM t WHERE {where}")) == [[2], [4]]


@pytest.mark.slow
def test_a_large_file_with_logs_is_read_whole(flink, trips, table):
    count = 150_000
    ids = pa.array(range(count))
    table.upsert(pa.table({"id": ids, "city": ["a"] * count, "ts": ids, "fare": ids}))
    table.delete(pa.table({"id": [0, 70_000]}))
    flink.sql(create("t", trips.path, COLUMNS))
    total = sum(range(count)) - 70_000
    assert flink.sql("SELECT SUM(fare), COUNT(city) FROM t") == [[total, count - 2]]


def test_a_stream_gives_the_snapshot_and_then_each_change_once(flink, trips, table):
    table.upsert(rows_of(trip(1)))
    flink.session(CHECKPOINTED)
    flink.sql(create("t", trips.path, KEYED, STREAMING))
    job = flink.call("follow", text="SELECT * FROM t")
    expected = [("+I", trip(1))]
    assert wait_for_events(flink, job, 1) == expected

    table.upsert(rows_of(trip(1, fare=1)))
    expected += [("-U", trip(1)), ("+U", trip(1, fare=1))]
    assert wait_for_events(flink, job, 3) == expected

    table.upsert(rows_of(trip(1, "lima")))
    flink.kill_all()
    table.compact()
    table.delete(pa.table({"id": [1]}))
    expected += [("-D", trip(1, fare=1)), ("+I", trip(1, "lima")), ("-D", trip(1, "lima"))]
    assert wait_for_events(flink, job, 6) == expected


@pytest.mark.slow
@pytest.mark.parametrize("start", ["latest", "second"])
def test_a_stream_starts_where_it_is_told(flink, trips, table, start):
    table.upsert(rows_of(trip(1)))
    second = table.upsert(rows_of(trip(2))).instant
    flink.session(CHECKPOINTED)
    options = STREAMING | {"read.start-commit": start.replace("second", second)}
    flink.sql(create("t", trips.path, KEYED, options))
    job = flink.call("follow", text="SELECT * FROM t")
    table.upsert(rows_of(trip(3)))
    expected = [("+I", trip(id_)) for id_ in ([3] if start == "latest" else [2, 3])]
    assert wait_for_events(flink, job, len(expected)) == expected


@pytest.mark.parametrize("phase", ["bounded", pytest.param("changes", marks=pytest.mark.slow)])
def test_a_reader_resumes_in_the_middle_of_a_scan(flink, trips, table, phase):
    rows = [trip(id_, f"city{id_ % 3}") for id_ in range(1500)]
    instant = table.upsert(rows_of(*rows)).instant
    flink.session(CHECKPOINTED)
    options = STREAMING | {"read.start-commit": instant} if phase == "changes" else {}
    flink.sql(create("t", trips.path, COLUMNS, options))
    job = flink.call("follow", text="SELECT slowly(id), city, ts, fare FROM t")
    flink.wait_for_progress(5)
    flink.checkpoint(job)
    assert flink.call("progress") < len(rows)
    flink.kill_all()
    if phase == "bounded":
        wait_until(lambda: len(flink.call("followed")) >= len(rows), "rows")
        flink.wait(job)
    else:
        flink.wait_for_progress(len(rows))
        wait_for_events(flink, job, len(rows))
    assert sorted(row for _, row in flink.call("followed")) == as_lists(rows)


@pytest.mark.slow
def test_a_scan_that_is_restored_for_other_columns_mixes_none_up(flink, trips, table, tmp_path):
    rows = [trip(id_, ts=1, fare=2) for id_ in range(1500)]
    table.upsert(rows_of(*rows))

    def copy(settings, declared, selected):
        flink.session(CHECKPOINTED | {"restart-strategy.type": "none"} | settings)
        flink.sql(create("t", trips.path, declared))
        flink.sql(create("u", tmp_path / "copy", "id BIGINT, ts BIGINT, fare BIGINT"))
        return flink.start(f"INSERT INTO u SELECT slowly(id), {selected} FROM t")

    job = copy({"parallelism.default": 1}, "id BIGINT, ts BIGINT, fare BIGINT", "ts, fare")
    flink.wait_for_progress(5)
    savepoint = flink.call("stop", job=job, text=tmp_path / "savepoints")
    restored = {"execution.state-recovery.path": savepoint, "parallelism.default": 2}

    job = copy(restored, "id BIGINT, fare BIGINT, ts BIGINT", "ts, fare")
    flink.call("hurry")
    flink.wait(job)
    copied = parka.Table(tmp_path / "copy").scan().to_arrow().sort_by("id").to_pylist()
    assert copied == [{"id": id_, "ts": 1, "fare": 2} for id_ in range(1500)]

    job = copy(restored, "id BIGINT, city STRING, ts BIGINT", "ts, CHAR_LENGTH(city)")
    with pytest.raises(FlinkError, match="'city' is not among the columns"):
        flink.wait(job)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("id STRING", {}, "declared as STRING, but the table has BIGINT"),
        ("price BIGINT", {}, "price"),
        ("fare TINYINT", {}, "declared as TINYINT, but holds 300"),
        (COLUMNS, {"read.start-commit": "yesterday"}, "14 or 17 digits"),
        (COLUMNS, {"hoodie.datasource.query.type": "incremental"}, "needs read.start-commit"),
    ],
)
def test_a_query_that_cannot_be_answered_fails(flink, trips, table, columns, options, message):
    table.upsert(rows_of(trip(1, fare=300)))
    flink.sql(create("t", trips.path, columns, options))
    with pytest.raises(FlinkError, match=message):
        flink.sql("SELECT * FROM t")
