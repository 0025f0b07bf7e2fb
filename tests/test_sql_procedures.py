"""CALL. That names, arguments and columns are Hudi's is tested in interop/test_sql.py."""

import json
from pathlib import Path

import pytest

import parka


@pytest.fixture
def connection(tmp_path):
    with parka.connect(tmp_path, {"hoodie.table.services.enabled": "false"}) as opened:
        opened.sql("""create table t (id int, n int, p string) using hudi partitioned by (p)
              tblproperties (type = 'mor', primaryKey = 'id', preCombineField = 'n');
            insert into t values (1, 0, 'a'), (2, 0, 'a'), (3, 0, 'b');
            update t set n = 1 where id = 1""")
        yield opened


@pytest.fixture
def call(connection):
    return lambda text, *values: connection.sql(f"call {text}", values).to_arrow().to_pylist()


@pytest.fixture
def instants(tmp_path, connection):
    return [entry.instant for entry in parka.Table(tmp_path / "t").timeline()]


def total(connection, table="t"):
    return connection.sql(f"select count(*), sum(n) from {table}").fetchall()[0]


def test_arguments_by_name_by_place_and_mixed(call, instants):
    forms = [
        "'t', 1",
        "limit => 1, table => 't'",
        "'t', LIMIT => '1'",
        "table => 'default.t', 2 - 1",
    ]
    for form in forms:
        assert [row["commit_time"] for row in call(f"system.show_commits({form})")] == instants[1:]
    for form, message in [
        ("", "needs the argument table"),
        ("'t', table => 't'", "twice"),
        ("'t', 'x'", "whole number"),
        ("'t', 1, 2", "takes only"),
    ]:
        with pytest.raises(parka.InvalidArgumentError, match=message):
            call(f"show_commits({form})")
    assert "show_commits" in call("help()")[0]["result"]
    assert "limit (int, by default 10)" in call("help('show_commits')")[0]["result"]


def test_commits_and_their_metadata(call, instants):
    update, load = call("show_commits('t')")
    assert (load["total_files_added"], load["total_records_written"], load["action"]) == (
        2,
        3,
        "deltacommit",
    )
    assert (update["total_files_updated"], update["total_update_records_written"]) == (1, 1)
    assert [row["num_inserts"] for row in call("show_commits_metadata('t')")] == [0, 2, 1]
    of_load = "(table => 't', instant_time => ?)"
    assert [row["partition_path"] for row in call(f"show_commit_files{of_load}", instants[0])] == [
        "p=a",
        "p=b",
    ]
    assert [
        row["total_records_inserted"]
        for row in call(f"show_commit_partitions{of_load}", instants[0])
    ] == [2, 1]
    assert (
        call(f"show_commit_write_stats{of_load}", instants[0])[0]["total_bytes_written"]
        == load["total_bytes_written"]
    )
    [schema] = call("show_commit_extra_metadata('t', metadata_key => 'schema')")
    assert json.loads(schema["metadata_value"])["fields"][0]["name"] == "id"
    with pytest.raises(parka.InvalidArgumentError, match="no commit 1"):
        call(f"show_commit_files{of_load}", "1")


@pytest.mark.parametrize("s", ["", "s"])
def test_savepoints_and_rollback(connection, call, instants, s):
    assert call(f"create_savepoint{s}('t', ?)", instants[0]) == [{"create_savepoint_result": True}]
    assert call(f"show_savepoint{s}('t')") == [{"savepoint_time": instants[0]}]
    deleted = connection.sql("delete from t").commit.instant
    call("rollback_to_instant('t', ?)", deleted)
    assert total(connection) == (3, 1)
    assert [row["rollback_instant"] for row in call("show_rollbacks('t')")] == [deleted]
    call(f"rollback_to_savepoint{s}('t', ?)", instants[0])
    assert total(connection) == (3, 0)
    call(f"delete_savepoint{s}(table => 't', instant_time => ?)", instants[0])
    assert call("show_savepoints('t')") == []


def test_compaction_cleaning_and_archival(connection, call, tmp_path):
    [plan] = call("run_compaction('schedule', 't')")
    assert (plan["operation_size"], plan["state"]) == (1, "REQUESTED")
    assert call("show_compaction(path => ?)", str(tmp_path / "t")) == [plan]
    done = call(f"run_compaction(op => 'run', table => 't', timestamp => {plan['timestamp']})")
    assert done == call("show_compaction('t')") == [plan | {"state": "COMPLETED"}]
    assert total(connection, "hudi_query('t', 'read_optimized')") == (3, 1)
    for _ in range(4):
        connection.sql("update t set n = n + 1")
    assert len(call("run_compaction('run', 't')")) == 1
    [clean] = call(
        "run_clean('t', clean_policy => 'KEEP_LATEST_FILE_VERSIONS', file_versions_retained => 1)"
    )
    assert clean["total_files_deleted"] == call("show_cleans('t')")[0]["total_files_deleted"] > 8
    assert call("run_clean('t', retain_commits => 1)") == []
    call("archive_commits('t', max_commits => 9, min_commits => 2, retain_commits => 1)")
    assert call("show_archived_commits('t')") == []
    call("archive_commits('t', max_commits => 3, min_commits => 2, retain_commits => 1)")
    assert call("show_archived_commits('t')")[-1]["total_records_written"] == 3
    assert call("show_archived_commits_metadata('t')")
    assert total(connection) == (3, 13)


def test_clustering(connection, call):
    assert call("run_clustering('t', predicate => 'p = \"z\"')") == []
    [plan] = call(
        "run_clustering('t', predicate => 'p < \"b\"', order => 'n', "
        "op => 'schedule', show_involved_partition => true)"
    )
    assert (plan["state"], plan["involved_partitions"]) == ("REQUESTED", "p=a")
    [done] = call("run_clustering('t', op => 'execute')")
    assert (
        call("show_clustering('t')")
        == [done]
        == [plan | {"state": "COMPLETED", "involved_partitions": "*"}]
    )
    assert connection.sql("select id from t where p = 'a'").fetchall() == [(2,), (1,)]


def test_the_metadata_table(call, tmp_path):
    assert call("show_metadata_table_partitions('t')") == [
        {"partition": "p=b"},
        {"partition": "p=a"},
    ]
    [file] = call("show_metadata_table_files('t', partition => 'p=b')")
    assert call("validate_metadata_table_files('t')") == []
    assert len(call("validate_metadata_table_files('t', true)")) == 3
    call("delete_metadata_table('t')")
    with pytest.raises(parka.InvalidArgumentError, match="no metadata table"):
        call("show_metadata_table_stats('t')")
    call("create_metadata_table('t')")
    assert call("show_metadata_table_stats('t')")[0] == {
        "stat_key": "partitionCount",
        "stat_value": "2",
    }
    (tmp_path / "t" / "p=b" / file["file_path"]).unlink()
    [lost] = call("validate_metadata_table_files('t')")
    assert (lost["is_present_in_fs"], lost["is_present_in_metadata"]) == (False, True)


def test_export_bootstrap_import_and_copies(connection, call, tmp_path, instants):
    plain = str(tmp_path / "plain")
    assert call("export_table('t', ?)", plain)[0]["rows"] == 3
    call(
        "run_bootstrap('b', 'MERGE_ON_READ', ?, ?, 'id', partition_path_field => 'p')",
        plain,
        str(tmp_path / "far"),
    )
    call("hdfs_parquet_import('i', 'COPY_ON_WRITE', ?, ?, 'id', 'p')", plain, str(tmp_path / "i"))
    call("copy_to_table('t', new_table => 'c')")
    call(
        "copy_to_table('t', 'incremental', 'c', begin_instance_time => ?, save_mode => 'append')",
        instants[0],
    )
    call("copy_to_temp_view('t', view_name => 'v', as_of_instant => ?)", instants[0])
    assert [total(connection, name) for name in "bicv"] == [(3, 1), (3, 1), (4, 2), (3, 0)]
    assert "behind" in call("commits_compare('t', ?)", str(tmp_path / "c"))[0]["compare_detail"]
    call("export_instants('t', ?)", plain)
    assert (
        json.loads(Path(plain, f"{instants[0]}.deltacommit").read_text())["operationType"]
        == "UPSERT"
    )


def test_repair_and_table_versions(connection, call, tmp_path):
    marker = tmp_path / "t" / "p=b" / ".hoodie_partition_metadata"
    marker.unlink()
    assert call("repair_add_partition_meta('t')")[1] == {
        "partition_path": "p=b",
        "metadata_is_present": "No",
        "action": "None",
    }
    assert "missing_partition_marker" in [row["kind"] for row in call("repair_table('t')")]
    assert not marker.exists()
    assert call("repair_add_partition_meta('t', false)")[1]["action"] == "Repaired"
    assert call("repair_table('t')") == []
    assert call("repair_corrupted_clean_files('t')") == [{"result": True}]
    (tmp_path / "new.properties").write_text("hoodie.parquet.compression.codec=gzip\n")
    changed = {
        "property": "hoodie.parquet.compression.codec",
        "old_value": None,
        "new_value": "gzip",
    }
    assert changed in call(
        "repair_overwrite_hoodie_props('t', ?)", str(tmp_path / "new.properties")
    )
    for procedure, name, version in [("downgrade", "SIX", "6"), ("upgrade", "NINE", "9")]:
        call(f"{procedure}_table('t', '{name}')")
        assert {"key": "hoodie.table.version", "value": version} in call(
            "show_table_properties('t', limit => 99)"
        )
        assert total(connection) == (3, 1)


def test_a_filter_comes_before_the_limit(call):
    found = call("show_table_properties('t', limit => 1, filter => ?)", "key like '%table.type'")
    assert found == [{"key": "hoodie.table.type", "value": "MERGE_ON_READ"}]
    with pytest.raises(parka.InvalidArgumentError, match=r"filter, line 1.*no column nope"):
        call("show_table_properties('t', filter => 'nope = 1')")


def test_drop_partition_and_truncate_table(connection, call):
    with pytest.raises(parka.InvalidArgumentError, match="no partition a"):
        call("drop_partition('t', 'a')")
    call("drop_partition('t', '*=a')")
    assert total(connection) == (1, 0)
    call("truncate_table('t')")
    assert total(connection) == (0, None)


def test_write_amplification(call, instants):
    assert [row["commit_time"] for row in call("stats_wa('t')")] == [*instants, "Total"]


def test_rollback_detail(call, instants):
    call("rollback_to_instant('t', ?)", instants[-1])
    [rollback] = call("show_rollbacks('t')")
    [file] = call("show_rollback_detail('t', instant_time => ?)", rollback["instant"])
    assert (file["partition"], file["succeeded"]) == ("p=a", True)


def test_repair_deduplicate(connection, call):
    connection.sql("""set hoodie.spark.sql.insert.into.operation = bulk_insert;
        insert into t values (1, 7, 'a'), (2, -1, 'a'), (3, 5, 'b')""")
    assert ": 2." in call("repair_deduplicate('t', 'p=a', 'unused')")[0]["result"]
    assert total(connection) == (6, 12)
    call("repair_deduplicate('t', 'p=a', 'unused', dry_run => false)")
    kept = connection.sql("select id, n from t order by all").fetchall()
    assert kept == [(1, 7), (2, 0), (3, 0), (3, 5)]
