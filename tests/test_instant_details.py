"""The archived timeline, and what the files of one instant say."""

import pytest

import parka
from support.small_table import SmallTable


@pytest.fixture(params=[6, 9])
def history(request, tmp_path):
    """A table, and an instant of each kind."""
    table = SmallTable(tmp_path, "mor", request.param)
    handle = table.open()
    table.grow(2)
    instants = {"upsert": table.write([0, 8]), "compaction": handle.compact().instant}
    instants["clustering"] = handle.cluster().instant
    instants["overwrite"] = table.write([1], "overwrite_partitions")
    undone = handle.upsert(table.rows([1]))
    instants["rollback"] = handle.rollback(undone).instant
    table.write([3])
    table.write([3])
    instants["clean"] = handle.clean(keep_commits=1).instant
    return table, instants


def check_details(handle, instants):
    details = {kind: handle.describe_instant(instant) for kind, instant in instants.items()}
    assert {found["state"] for found in details.values()} == {"completed"}

    upsert = details["upsert"]
    assert (upsert["action"], upsert["plan"]) == ("deltacommit", None)
    assert upsert["metadata"]["operationType"] == "UPSERT"
    assert "schema" in upsert["metadata"]["extraMetadata"]
    stats = upsert["metadata"]["partitionToWriteStats"]["oslo"]
    assert sorted((s["numInserts"], s["numUpdateWrites"]) for s in stats) == [(0, 1), (1, 0)]

    assert details["compaction"]["metadata"]["operationType"] == "COMPACT"
    assert details["compaction"]["plan"]["operations"][0]["deltaFilePaths"]
    assert details["clustering"]["plan"]["inputGroups"][0]["slices"]
    assert list(details["overwrite"]["metadata"]["partitionToReplaceFileIds"]) == ["rome"]
    assert details["overwrite"]["plan"] is None
    return details


def test_active_instants(history):
    table, instants = history
    handle = table.open()
    details = check_details(handle, instants)
    assert details["clean"]["metadata"]["totalFilesDeleted"] > 0
    assert details["clean"]["plan"]["filePathsToBeDeletedPerPartition"]
    [undone] = details["rollback"]["metadata"]["commitsRollback"]
    assert details["rollback"]["plan"]["instantToRollback"]["commitTime"] == undone
    assert handle.timeline(archived=True) == []

    saved = handle.savepoint()
    assert handle.describe_instant(saved)["action"] == "deltacommit"
    pending = handle.describe_instant(handle.compact(schedule=True))
    assert (pending["action"], pending["state"]) == ("compaction", "requested")
    assert pending["metadata"] is None and pending["plan"]["operations"]


def test_archived_instants(history):
    table, instants = history
    handle = table.open()
    for _ in range(3):
        table.write([3])
        handle.compact()
    handle.clean(keep_commits=1)
    before = handle.timeline()
    moved = handle.archive(keep_commits=2).instants
    assert instants["overwrite"] in moved
    assert handle.timeline(archived=True) == [entry for entry in before if entry.instant in moved]
    check_details(handle, instants)


@pytest.mark.parametrize("instant", ["20200101000000000", "yesterday"])
def test_an_unknown_instant(tmp_path, instant):
    with pytest.raises(parka.InvalidArgumentError, match=instant):
        SmallTable(tmp_path, "cow", 9).open().describe_instant(instant)
