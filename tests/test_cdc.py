"""Change data capture: the logs that writes leave, and the changes that a query gives."""

import json
import re
import signal
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parka
from support import SAMPLES
from support.changes import CDC_MODES, RandomWrites, cdc_options, log_blocks
from support.checked_table import NO_SERVICES, CheckedTable
from support.crash import FILE_SIZE_LIMIT, LIMIT_FILE_SIZE
from support.model import Index
from support.rows import EVERY_TYPE, assert_same_rows

FLAT = pa.schema({"id": pa.int64(), "ts": pa.int64(), "note": pa.string(), "city": pa.string()})
WIDE = pa.schema([("id", pa.int64()), ("ts", pa.int64()), *EVERY_TYPE, ("city", pa.string())])
LAYOUT = {"key": ["id"], "ordering": "ts", "partition_by": ["city"]}
KINDS = [("cow", 9), ("mor", 9), ("cow", 6), ("mor", 6)]
BY_KEY = {"upsert": 6, "update": 3, "delete": 2, "delete_where": 1, "insert": 1, "service": 2}
EVERY_WRITE = {**BY_KEY, "overwrite": 1, "drop_partition": 1}
CDC_BLOCK = 6
SAMPLE_TABLES = sorted(file.stem for file in SAMPLES.glob("tables/*.zip"))


def create(path, table_type, version, mode="DATA_BEFORE_AFTER", schema=FLAT, options=None, **more):
    table = CheckedTable(path, schema, **LAYOUT, **more)
    table.create(table_type, version, {**NO_SERVICES, **cdc_options(mode), **(options or {})})
    return table, RandomWrites(table)


def cdc_files(path):
    return sorted(path.rglob("*.cdc"))


def changes(table, since="earliest", **arguments):
    return table.changes(since, cdc=True, **arguments).to_arrow().to_pylist()


def ops(table, since="earliest", column="v"):
    return [
        (c["op"], c["before"] and c["before"][column], c["after"] and c["after"][column])
        for c in changes(table, since)
    ]


@pytest.mark.parametrize("mode", [*CDC_MODES, None])
@pytest.mark.parametrize(("table_type", "version"), KINDS)
def test_changes_match_the_model(tmp_path, table_type, version, mode):
    seed = [*CDC_MODES, None].index(mode) + version
    options = {"parka.row.group.rows": 4}
    table, writes = create(tmp_path, table_type, version, mode, WIDE, options, seed=seed)
    handle, position, followed = table.open(), "earliest", []
    for _ in writes.run(24, **EVERY_WRITE):
        scan = handle.changes(position, cdc=True)
        followed += scan.to_arrow().to_pylist()
        position = scan.position
    assert_same_rows(followed, writes.log.changes, "following the position")
    writes.log.check(handle)
    writes.log.check(handle, *sorted(table.rng.sample(table.model.instants, 2)))
    assert bool(cdc_files(tmp_path)) == (mode is not None)
    assert [f for f in handle.verify().findings if f.kind != "pending_plan"] == []


@pytest.mark.parametrize(
    "index",
    [Index("global_simple"), Index("record"), Index("record", moves_rows=False), Index("bucket")],
    ids=str,
)
@pytest.mark.parametrize(("table_type", "version"), [("cow", 9), ("mor", 9), ("mor", 6)])
def test_applying_the_changes_in_order_gives_the_table(tmp_path, table_type, version, index):
    options = {"hoodie.bucket.index.num.buckets": 2} if index.is_bucketed else {}
    table, writes = create(tmp_path, table_type, version, options=options, index=index, seed=5)
    list(writes.run(16, **EVERY_WRITE))
    copy = {}
    for change in writes.log.check(table.open()):
        identity = table.model.identity(change["before"] or change["after"])
        assert copy.pop(identity, None) == change["before"]
        if change["after"]:
            copy[identity] = change["after"]
    assert_same_rows(table.open().scan().to_arrow(), list(copy.values()))


@pytest.mark.parametrize("mode", CDC_MODES)
@pytest.mark.parametrize(("table_type", "version"), [("cow", 6), ("mor", 9)])
def test_the_files_are_what_hudi_infers_changes_from(tmp_path, table_type, version, mode):
    table, writes = create(tmp_path, table_type, version, mode, seed=6)
    list(writes.run(20, **BY_KEY))
    handle, named = table.open(), []
    for instant in table.model.instants:
        metadata = handle.describe_instant(instant)["metadata"]
        scan = handle.changes("earliest", instant, cdc=True)
        by_group = {split.file_id: split.scan for split in scan.splits()}
        for stat in (s for stats in metadata["partitionToWriteStats"].values() for s in stats):
            if ".log." in stat["path"]:
                assert stat["baseFile"].startswith(stat["fileId"]) and not stat.get("cdcStats")
                continue
            if stat["prevCommit"] == "null":
                assert stat["numWrites"] == stat["numInserts"] and not stat.get("cdcStats")
                continue
            [(path, size)] = stat["cdcStats"].items()
            named.append(tmp_path / path)
            assert named[-1].stat().st_size == size
            blocks = log_blocks(named[-1])
            assert {block.kind for block in blocks} == {CDC_BLOCK}
            expected = [
                as_logged(change, mode)
                for change in by_group[stat["fileId"]].to_arrow().to_pylist()
                if change["ts_ms"] == instant
            ]
            assert_same_rows([r for block in blocks for r in block.records()], expected, path)
    writes.log.check(handle)
    assert named and sorted(named) == cdc_files(tmp_path)


def as_logged(change, mode):
    if mode == "DATA_BEFORE_AFTER":
        return change
    record = {"op": change["op"], "record_key": str((change["before"] or change["after"])["id"])}
    return {**record, "before": change["before"]} if mode == "DATA_BEFORE" else record


@pytest.mark.parametrize("mode", CDC_MODES)
@pytest.mark.parametrize("keyed", [True, False])
def test_inserts_that_run_over_into_new_files(tmp_path, mode, keyed):
    options = {**cdc_options(mode), "hoodie.parquet.max.file.size": "16K"}
    first = parka.write(tmp_path, {"v": [-1]}, "insert", key="v" * keyed or None, options=options)
    table = parka.Table(tmp_path)
    assert table.insert({"v": [n * n for n in range(20_000)]}).files_written > 1
    assert sorted(ops(table, first)) == [("i", None, n * n) for n in range(20_000)]
    [log] = cdc_files(tmp_path)
    assert 0 < sum(len(block.records()) for block in log_blocks(log)) < 20_000


@pytest.mark.parametrize("mode", [*CDC_MODES, None])
@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_rows_that_share_a_key(tmp_path, table_type, mode):
    options = cdc_options(mode)
    parka.write(tmp_path, {"id": ["k"], "v": [1]}, key="id", type=table_type, options=options)
    table = parka.Table(tmp_path)
    table.insert({"id": ["k"], "v": [2]})
    table.delete(where="v = 1")
    table.upsert({"id": ["k"], "v": [3]})
    assert ops(table) == [("i", None, 1), ("i", None, 2), ("d", 1, None), ("u", 2, 3)]


@pytest.mark.parametrize("mode", [*CDC_MODES, None])
def test_images_have_the_columns_of_the_end_of_the_range(tmp_path, mode):
    schema = pa.schema([("id", pa.int64()), ("v", pa.int32())])
    table = parka.Table.create(tmp_path / "t", schema, key="id", options=cdc_options(mode))
    table.upsert(pa.table({"id": [1], "v": [1]}, schema))
    narrow = table.upsert(pa.table({"id": [1], "v": [2]}, schema))
    table.upsert({"id": [1], "v": [2**40], "w": ["new"]})
    assert [c["before"] for c in changes(table)] == [
        None,
        {"id": 1, "v": 1, "w": None},
        {"id": 1, "v": 2, "w": None},
    ]
    assert table.changes("earliest", narrow, cdc=True).schema.field("after").type == pa.struct(
        schema
    )


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_choosing_columns(tmp_path, table_type):
    options = cdc_options("DATA_BEFORE_AFTER")
    first = parka.write(tmp_path, {"id": [1], "v": [1]}, key="id", type=table_type, options=options)
    table = parka.Table(tmp_path)
    second = table.upsert({"id": [1], "v": [2]})
    assert changes(table, first, columns="v") == [
        {"op": "u", "ts_ms": second.instant, "before": {"v": 1}, "after": {"v": 2}}
    ]
    assert [c["after"] for c in changes(table, columns=[])] == [{}, {}]
    [change] = changes(table, first, meta=True)
    times = [change[side]["_hoodie_commit_time"] for side in ("before", "after")]
    assert times == [first.instant, second.instant]
    assert changes(table, second) == []
    with pytest.raises(parka.UnsupportedError, match="no filter"):
        changes(table, filter="v = 1")
    with pytest.raises(parka.InvalidArgumentError, match="no column 'w'"):
        changes(table, columns="w")


def test_logged_images_are_read_without_the_base_files(tmp_path):
    table, writes = create(tmp_path, "cow", 9)
    first = writes.upsert(range(6))
    writes.upsert(range(6))
    for file in tmp_path.glob("*/*.parquet"):
        file.write_bytes(b"")
    assert writes.log.check(table.open(), first)


@pytest.mark.parametrize("mode", CDC_MODES)
def test_a_lost_log_is_made_up_for_and_a_damaged_one_is_named(tmp_path, mode):
    table, writes = create(tmp_path, "cow", 9, mode)
    writes.upsert(range(12))
    writes.upsert(range(12))
    lost, cut, damaged = cdc_files(tmp_path)
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:-20])
    writes.log.check(table.open())
    assert not table.open().verify().ok
    damaged.write_bytes(b"x" + damaged.read_bytes()[1:])
    with pytest.raises(parka.CorruptError, match=damaged.name):
        changes(table.open())


@pytest.mark.parametrize("policy", [{"keep_commits": 2}, {"keep_versions": 2}], ids=str)
@pytest.mark.parametrize(("table_type", "version"), KINDS)
def test_cleaning_takes_the_logs_with_their_slices(tmp_path, table_type, version, policy):
    table, writes = create(tmp_path, table_type, version, "DATA_BEFORE")
    handle = table.open()
    for _ in range(7):
        writes.upsert(range(9))
        writes.log.note(table.parka_write("insert", writes.rows([3 * writes.clock])))
    planned = handle.changes("earliest", cdc=True)
    assert any(name.endswith(".cdc") for name in handle.clean(**policy).deleted_files)
    for log in cdc_files(tmp_path):
        file_id, instant = log.name.split(".")[1].split("_")
        assert list(log.parent.glob(f"{file_id}_*_{instant}.parquet"))
    assert handle.verify().ok

    oldest = handle.info().oldest_instant
    writes.log.check(handle, oldest)
    before_oldest = max(instant for instant in table.model.instants if instant < oldest)
    for since in ["earliest", before_oldest]:
        with pytest.raises(parka.HistoryGoneError, match=oldest):
            handle.changes(since, cdc=True)
    with pytest.raises(parka.HistoryGoneError):
        planned.to_arrow()


@pytest.mark.parametrize("version", [6, 9])
def test_archived_commits_are_gone(tmp_path, version):
    table, writes = create(tmp_path, "cow", version)
    instants = [writes.upsert([n]) for n in range(6)]
    archived = table.open().archive(keep_commits=3).instants
    assert archived == instants[: len(archived)] and len(archived) > 1
    writes.log.check(table.open(), archived[-1])
    with pytest.raises(parka.HistoryGoneError, match="archived"):
        changes(table.open(), archived[-2])


@pytest.mark.parametrize(("table_type", "version"), KINDS)
def test_undoing_commits_removes_their_logs(tmp_path, table_type, version):
    table, writes = create(tmp_path, table_type, version)
    handle = table.open()
    writes.upsert(range(9))
    saved = writes.log.note(table.parka_write("insert", writes.rows([20])))
    handle.savepoint(saved)
    kept = cdc_files(tmp_path)
    handle.insert(writes.rows([21, 22]))
    between = cdc_files(tmp_path)
    last = handle.upsert(writes.rows([1, 23]))
    assert len(kept) < len(between) < len(cdc_files(tmp_path))
    handle.rollback(last)
    assert cdc_files(tmp_path) == between
    handle.restore(saved)
    assert cdc_files(tmp_path) == kept
    writes.log.check(handle)
    assert handle.verify().ok


@pytest.mark.parametrize("version", [6, 9])
def test_a_crash_within_the_log_is_rolled_back(tmp_path, version):
    table, writes = create(tmp_path, "cow", version)
    writes.upsert([0, 3])
    # Unlike the base file, the log is not compressed.
    row = {**table.model.snapshot()[0], "ts": 99}
    upsert = f"parka.Table(sys.argv[1]).upsert([{{**{row}, 'note': 'x' * {2 * FILE_SIZE_LIMIT}}}])"
    writer = subprocess.run([sys.executable, "-c", LIMIT_FILE_SIZE + upsert, tmp_path], check=False)
    assert writer.returncode == -signal.SIGXFSZ
    [torn] = cdc_files(tmp_path)
    assert list(tmp_path.glob(f".hoodie/.temp/*/*/{torn.name}.marker.CREATE"))
    writes.log.check(table.open())
    writes.upsert([0, 3])
    assert not torn.exists() and table.open().verify().ok
    writes.log.check(table.open())


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_changes_across_versions(tmp_path, table_type):
    table, writes = create(tmp_path, table_type, 6, "DATA_BEFORE", seed=7)
    handle = table.open()
    list(writes.run(5, upsert=2, delete=1, insert=1))
    handle.upgrade(9)
    list(writes.run(5, upsert=2, delete=1, insert=1))
    writes.log.check(handle)
    if table_type == "mor":
        handle.compact()
    writes.log.note(table.parka_write("insert", writes.rows([100])))
    newest = max(cdc_files(tmp_path), key=lambda log: log.name.split("_")[1])
    handle.downgrade(6)
    writes.upsert(range(9))
    assert newest.exists() and handle.verify().ok
    assert writes.log.check(handle, handle.info().oldest_instant or "")


def test_a_slow_commit_comes_when_it_completes(tmp_path):
    first = parka.write(
        tmp_path, {"id": [0], "v": [0]}, key="id", options=cdc_options(CDC_MODES[2])
    )
    table, positions = parka.Table(tmp_path), []

    def slow():
        yield pa.record_batch({"id": [1], "v": [1]})
        table.upsert({"id": [0], "v": [2]})
        positions.append(table.changes(first, cdc=True).position)

    table.bulk_insert(slow())
    early, late = changes(table, first)
    assert early["ts_ms"] > late["ts_ms"]
    assert ops(table, first) == [("u", 0, 2), ("i", None, 1)]
    assert ops(table, positions[0]) == [("i", None, 1)]


def test_writers_that_do_not_block(tmp_path):
    options = {"hoodie.write.concurrency.mode": "NON_BLOCKING_CONCURRENCY_CONTROL"}
    layout = {"key": "id", "ordering": "v", "type": "mor", "buckets": 1, "options": options}
    parka.write(tmp_path, {"id": [1], "v": [1]}, **layout)
    table = parka.Table(tmp_path)

    def outranked():
        yield pa.record_batch({"id": [1], "v": [2]})
        table.upsert({"id": [1], "v": [3]})

    assert table.upsert(outranked()).instant
    assert ops(table) == [("i", None, 1), ("u", 1, 3)]


def test_a_table_without_meta_columns_logs_its_changes_for_hudi(tmp_path):
    options = {**cdc_options("OP_KEY_ONLY"), "hoodie.populate.meta.fields": False}
    parka.write(tmp_path, {"id": ["a", "b"], "v": [1, 2]}, key="id", options=options)
    table = parka.Table(tmp_path)
    table.upsert({"id": ["a", "b", "c"], "v": [3] * 3, "_hoodie_is_deleted": [True, False, False]})
    [log] = cdc_files(tmp_path)
    records = [(r["op"], r["record_key"]) for block in log_blocks(log) for r in block.records()]
    assert records == [("d", "a"), ("u", "b"), ("i", "c")]
    with pytest.raises(parka.UnsupportedError, match="which commit wrote a row"):
        changes(table)


def test_key_only_logs_avoid_rewriting_a_group_that_has_logs(tmp_path, caplog):
    table, writes = create(tmp_path, "mor", 9, "OP_KEY_ONLY")

    def write(operation, ids, ts):
        rows = [table.row(id=id_, ts=ts, city="oslo") for id_ in ids]
        writes.log.note(table.parka_write(operation, rows))

    write("upsert", [1, 2], ts=5)
    write("delete", [1], ts=5)
    write("upsert", [2, 3], ts=6)
    assert not cdc_files(tmp_path) and not caplog.messages
    # In the logs, Hudi would let the delete outrank this row.
    write("upsert", [1], ts=1)
    assert cdc_files(tmp_path) and not caplog.messages
    write("delete", [1], ts=5)
    writes.log.note(
        table.parka_write("upsert", [table.row(id=n, ts=n**4, city="oslo") for n in (1, 2)])
    )
    assert "OP_KEY_ONLY" in caplog.text
    writes.log.check(table.open())


@pytest.mark.parametrize("name", SAMPLE_TABLES or ["absent"])
def test_the_changes_of_hudis_sample_tables_add_up_to_their_rows(samples, name, tmp_path):
    with zipfile.ZipFile(samples / "tables" / f"{name}.zip") as archive:
        archive.extractall(tmp_path)
    [properties] = tmp_path.glob("*/.hoodie/hoodie.properties")
    try:
        table = parka.Table(properties.parents[1])
        scan = table.changes("earliest", cdc=True)
    except parka.UnsupportedError as error:
        assert re.search("Lance|hoodie.populate.meta.fields", str(error))
        return
    found = scan.to_arrow()
    before, after = (
        [row for row in found[side].to_pylist() if row] for side in ("before", "after")
    )
    assert_same_rows(after, before + table.scan().to_arrow().to_pylist())
    for entry in table.timeline() + table.timeline(archived=True):
        assert table.describe_instant(entry)["state"] == entry.state


def test_the_command(tmp_path, parka_cli):
    table = tmp_path / "t"
    cdc = ["-o", "hoodie.table.cdc.enabled=true"]
    parka_cli("upsert", table, "-", "--key", "id", *cdc, stdin="id,v\n1,a\n2,b\n")
    parka_cli("upsert", table, "-", stdin="id,v\n1,c\n")
    parka_cli("delete", table, "--where", "id = 2")
    assert len(cdc_files(table)) == 2
    query = ["changes", table, "--since", "earliest", "--cdc"]
    result = parka_cli(*query, "--columns", "v", "--format", "jsonl")
    printed = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(c["op"], c["before"], c["after"]) for c in printed[2:]] == [
        ("u", {"v": "a"}, {"v": "c"}),
        ("d", {"v": "b"}, None),
    ]
    assert f"--since {printed[-1]['ts_ms']}" in result.stderr
    assert len(parka_cli(*query, "--limit", "3").stdout.splitlines()) == 1 + 3
    assert parka_cli(*query, "--output", tmp_path / "c.parquet").returncode == 0
    assert pq.read_table(tmp_path / "c.parquet")["op"].to_pylist() == list("iiud")
    refused = parka_cli(*query, "--where", "id = 1")
    assert refused.returncode == 1 and "no filter" in refused.stderr


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_older_changes_keep_the_nulls_of_a_column_that_is_now_required(tmp_path, table_type):
    inner = pa.struct({"a": pa.int32()})
    schema = pa.schema({"id": pa.int64(), "n": pa.int32(), "s": inner, "l": pa.list_(pa.int32())})
    table = parka.Table.create(tmp_path, schema, "id", type=table_type, options=NO_SERVICES)
    old = {"id": 1, "n": None, "s": {"a": None}, "l": [None], "later": None}
    new = {"id": 1, "n": 1, "s": {"a": 2}, "l": [3], "later": 4}
    table.upsert(pa.Table.from_pylist([old], schema))
    table.alter(parka.AddColumn("later", pa.int32()))
    table.upsert(pa.Table.from_pylist([new], table.schema))
    table.cluster("id")
    table.alter(*(parka.SetNullable(name, False) for name in ["n", "s.a", "l.element", "later"]))
    found = table.changes("earliest", cdc=True).to_arrow()
    assert [(c["before"], c["after"]) for c in found.to_pylist()] == [(None, old), (old, new)]
    pq.write_table(found, pa.BufferOutputStream())  # It refuses a null in a required field.


def test_a_value_that_a_later_type_cannot_hold_is_read_in_a_shorter_range(tmp_path):
    table = parka.Table.create(tmp_path, pa.schema({"id": pa.int64(), "v": pa.string()}), "id")
    commits = [table.upsert([{"id": 1, "v": v}]).instant for v in ["soon", "2025-01-31"]]
    table.alter(parka.RetypeColumn("v", pa.date32()))
    since = "earliest"
    for commit in commits:
        with pytest.raises(parka.UnsupportedError, match=f"'soon'.* end the range at {commit}"):
            changes(table, since)
        assert len(changes(table, since, until=commit)) == 1
        since = commit
    assert changes(table, since) == []


def test_a_late_log_compaction_leaves_the_changes_readable(tmp_path):
    schema = pa.schema({"id": pa.int64(), "v": pa.int64()})
    table = parka.Table.create(tmp_path, schema, "id", type="mor", options=NO_SERVICES)
    for v in range(6):
        table.upsert([{"id": 1, "v": v}])
        if v == 1:
            table.compact()  # so that there is something to clean
    plan = table.compact(logs_only=True, schedule=True)
    commits = [table.upsert([{"id": 1, "v": v}]).instant for v in range(6, 10)]
    table.compact(logs_only=True, execute=True)
    table.clean(keep_commits=3)
    assert plan.instant < table.health().oldest_instant <= commits[2]
    assert ops(table, commits[2]) == [("u", 8, 9)]
    assert table.changes(commits[2], commits[3]).to_arrow().num_rows == 1
