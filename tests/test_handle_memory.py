"""What a handle keeps between queries, and what a call moves to disk to stay within its budget."""

import shutil

import pyarrow as pa
import pytest

import parka

QUIET = {"hoodie.table.services.enabled": "false"}


def rows(ids, value, ts=1):
    ids = list(ids)
    count = len(ids)
    return pa.table(
        {"id": ids, "part": [i % 4 for i in ids], "ts": [ts] * count, "v": [value] * count}
    )


def create(path, data, **layout):
    spec = {"key": "id", "ordering": "ts", "partition_by": "part", "type": "mor"}
    parka.write(path, data, options=QUIET, **spec | layout)
    return parka.Table(path)


def seen_by(table):
    """Asks often enough for the handle to answer from what it keeps."""
    answers = [
        (
            sorted(table.get([1, 2, 99]).to_arrow()["v"].to_pylist()),
            sorted(table.scan(filter="v >= 'b'").to_arrow()["id"].to_pylist()),
        )
        for _ in range(3)
    ]
    assert answers[0] == answers[1] == answers[2]
    return answers[0]


@pytest.mark.parametrize("version", [6, 9])
@pytest.mark.parametrize("index", ["simple", "record", "bucket"])
def test_a_handle_sees_whatever_another_does(tmp_path, version, index):
    path = tmp_path / "t"
    reader = create(path, rows(range(8), "a"), table_version=version, index=index)
    writer = parka.Table(path)
    assert seen_by(reader) == (["a", "a"], [])
    kept = writer.upsert(rows([1, 99], "b"))
    writer.savepoint(kept)
    assert seen_by(reader) == (["a", "b", "b"], [1, 99])
    undone = writer.upsert(rows([2], "c"))
    assert seen_by(reader) == (["b", "b", "c"], [1, 2, 99])
    writer.rollback(undone)
    assert seen_by(reader) == (["a", "b", "b"], [1, 99])
    writer.delete(rows([1], "", ts=2))
    assert seen_by(reader) == (["a", "b"], [99])
    writer.compact()
    writer.clean(keep_versions=1)
    assert seen_by(reader) == (["a", "b"], [99])
    writer.restore(kept)
    assert seen_by(reader) == (["a", "b", "b"], [1, 99])
    writer.drop_index("files")
    assert seen_by(reader) == (["a", "b", "b"], [1, 99])

    shutil.rmtree(path)
    with pytest.raises(parka.TableNotFoundError):
        reader.scan()
    create(path, rows([2], "z"))
    assert seen_by(reader) == (["z"], [2])


def test_a_handle_sees_a_commit_whose_file_is_filled_late(tmp_path):
    reader = create(tmp_path, rows([1], "a"))
    commit = parka.Table(tmp_path).overwrite(rows([2], "b"))
    [file] = tmp_path.glob(f".hoodie/timeline/{commit.instant}_*.replacecommit")
    content = file.read_bytes()
    file.write_bytes(b"")
    seen_by(reader)
    file.write_bytes(content)
    assert seen_by(reader) == (["b"], [2])


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_a_plan_beyond_the_budget_gives_the_same_table(tmp_path, table_type):
    table = create(tmp_path, rows(range(80_000), "a"), type=table_type)
    changes = rows(range(40_000, 120_000), "b")
    deletes = pa.array([i % 5 == 0 for i in changes["id"].to_pylist()])
    commit = table.upsert(
        changes.append_column("_hoodie_is_deleted", deletes), options={"parka.memory": "1M"}
    )
    assert (commit.updated, commit.deleted, commit.inserted) == (32_000, 8_000, 32_000)
    expected = [
        rows(range(40_000), "a"),
        changes.filter([not flag for flag in deletes.to_pylist()]),
    ]
    assert table.scan().to_arrow().sort_by("id").equals(pa.concat_tables(expected))


@pytest.mark.parametrize("version", [6, 9])
def test_logged_rows_beyond_the_budget_wait_on_disk(tmp_path, version):
    table = create(tmp_path / "t", rows(range(40_000), "a"), table_version=version)
    table.upsert(rows(range(30_000), "b" * 100))
    table.upsert(rows(range(10_000), "c" * 100))
    expected = pa.concat_tables(
        [
            rows(range(10_000), "c" * 100),
            rows(range(10_000, 30_000), "b" * 100),
            rows(range(30_000, 40_000), "a"),
        ]
    )
    small = {"parka.memory": "1M"}
    with pytest.raises(parka.IoError, match="cannot spill"):
        table.scan(options=small | {"parka.spill.dir": str(tmp_path / "missing")}).to_arrow()
    assert table.scan(options=small).to_arrow().sort_by("id").equals(expected)
    assert table.scan(filter="v > 'c'", options=small).to_arrow().num_rows == 10_000
    table.compact(options=small)
    assert table.scan(read_optimized=True).to_arrow().sort_by("id").equals(expected)
