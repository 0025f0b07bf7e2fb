"""Each engine ignores the other's failed write, and rolls it back before its own next one."""

import pytest

from support.crash import crash_while_upserting
from support.spark import HudiError

# Hudi loads its validators once the files are written, and fails on this one.
FAIL_BEFORE_COMMIT = {"hoodie.precommit.validators": "no.such.Validator"}


def assert_rolled_back(table, failed, leftovers):
    assert failed not in table.timeline()
    assert table.actions("rollback")
    assert not (table.path / ".hoodie" / ".temp" / failed).exists()
    # Version 6 cancels a log with a rollback block, and keeps the file.
    kept = set(table.log_files()) if table.table_version == 6 else set()
    assert leftovers & table.data_files() <= kept


def only_pending_instant(table):
    [instant] = [instant for instant, action in table.timeline().items() if not action.completed]
    return instant


def test_hudi_rolls_back_parka(table):
    table.parka_write("upsert", table.trips(range(8), ts=1))
    committed = table.data_files()
    crash_while_upserting(table, table.trips([0, 1, 2, 8], ts=9), "blob")
    failed, leftovers = only_pending_instant(table), table.data_files() - committed
    assert leftovers
    table.check_hudi_snapshot()

    table.hudi_write("upsert", table.trips([0, 1], ts=2))
    assert_rolled_back(table, failed, leftovers)
    table.parka_write("upsert", table.trips([2, 8], ts=3))
    table.check_both()


@pytest.mark.parametrize(
    ("table_type", "markers"),
    [
        ("cow", "TIMELINE_SERVER_BASED"),
        ("mor", "DIRECT"),
        pytest.param("cow", "DIRECT", marks=pytest.mark.slow),
        pytest.param("mor", "TIMELINE_SERVER_BASED", marks=pytest.mark.slow),
    ],
)
def test_parka_rolls_back_hudi(new_table, table_type, markers):
    table = new_table(table_type)
    options = {**FAIL_BEFORE_COMMIT, "hoodie.parquet.small.file.limit": "0"}
    if markers != "DIRECT":
        if not table.hudi.isolated:
            pytest.skip("the timeline server listens on every interface, and unshare is refused")
        options["hoodie.embed.timeline.server"] = "true"

    table.parka_write("upsert", table.trips(range(8), ts=1))
    committed = table.data_files()
    with pytest.raises(HudiError, match=r"no\.such\.Validator"):
        table.hudi_attempt("upsert", table.trips([0, 1, 2, 8], ts=9), options)
    failed, leftovers = only_pending_instant(table), table.data_files() - committed
    assert leftovers
    marker_type = table.path / ".hoodie" / ".temp" / failed / "MARKERS.type"
    assert marker_type.exists() == (markers != "DIRECT")
    table.check_parka_snapshot()

    table.parka_write("upsert", table.trips([0, 1], ts=2))
    assert_rolled_back(table, failed, leftovers)
    table.hudi_write("upsert", table.trips([2, 8], ts=3))
    table.check_both()
