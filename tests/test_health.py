"""info says what is wrong, and the command that it gives mends that."""

import pytest

import parka
from support.health import (
    crash_before_committing,
    create,
    holding,
    kinds,
    rows,
    run_advised,
    update,
)

each_version = pytest.mark.parametrize("version", [6, 9])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "it's a $table; `really`"


def follow(table, kind):
    """Runs the command of the finding of that kind, and checks that the finding goes."""
    [finding] = [finding for finding in table.health().findings if finding.kind == kind]
    run_advised(finding.command)
    assert kind not in kinds(table.health())
    return finding


def engines(table):
    return {engine.engine: engine for engine in table.health().engines}


@each_version
@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_a_table_that_the_defaults_look_after_needs_nothing(path, table_type, version):
    table = create(path, table_type, version, services=True)
    assert table.health().findings == []
    for ts in range(70):
        if table_type == "mor" and ts % 2:
            table.bulk_insert(rows([1001 + 2 * ts]))
        else:
            table.upsert(rows([0, 1, 10 + ts], ts))
        assert table.health().findings == [], f"commit {ts}"
    assert table.scan(as_of=table.health().oldest_instant).to_arrow().num_rows > 0


@each_version
def test_piled_up_logs(path, version):
    table = create(path, "mor", version)
    update(table, 10)
    assert "18 logs" in follow(table, "many_logs").message


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_many_small_files(path, table_type):
    table = create(path, table_type)
    for key in range(12):
        table.bulk_insert(rows([key], city="lima"))
    assert "12 file groups in 1 partition" in follow(table, "small_files").message


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hoodie.cleaner.policy": "KEEP_LATEST_FILE_VERSIONS"},
        {"hoodie.cleaner.policy": "KEEP_LATEST_BY_HOURS", "hoodie.cleaner.hours.retained": 0},
    ],
    ids=["commits", "versions", "hours"],
)
def test_old_versions_that_nothing_cleans(path, options):
    table = create(path, options=options)
    update(table, 18)
    assert table.health().oldest_instant is None
    follow(table, "uncleaned_files")


def test_versions_that_a_savepoint_keeps_are_not_uncleaned(path):
    table = create(path)
    table.savepoint(update(table, 2)[0])
    for ts in range(18):
        table.upsert(rows([9], ts, "oslo"))
    table.clean()
    assert table.health().findings == []


@each_version
def test_a_timeline_far_past_its_limit(path, version):
    table = create(path, version=version)
    update(table, 41)
    assert "41 commits" in follow(table, "long_timeline").message


def test_a_failed_write(path):
    table = create(path)
    failed = update(table, 2)[1]
    crash_before_committing(table, failed)
    with holding(table, "parka"):
        assert table.health().findings == []
    assert failed in follow(table, "failed_write").message


SCHEDULE = {
    "compaction": lambda table: table.compact(schedule=True),
    "logcompaction": lambda table: table.compact(logs_only=True, schedule=True),
    "clustering": lambda table: table.cluster("id", schedule=True),
}


@each_version
@pytest.mark.parametrize("service", SCHEDULE)
def test_a_plan_that_nothing_executes(path, version, service):
    table = create(path, "mor", version)
    update(table, 3)
    plan = SCHEDULE[service](table).instant
    with holding(table, "parka-services"):
        assert table.health().findings == []
    assert f"the {service} at {plan}" in follow(table, "pending_plan").message


BLOCK = {
    "savepoint": lambda table: table.savepoint(),
    "plan": lambda table: table.compact(schedule=True),
    "replacement": lambda table: table.overwrite(rows([1], 5), partitions=True),
}


@each_version
@pytest.mark.parametrize("blocker", BLOCK)
def test_what_blocks_archival_is_named(path, version, blocker):
    table = create(path, "mor", version)
    update(table, 2)
    instant = BLOCK[blocker](table).instant
    assert "archival_blocked" not in kinds(table.health())
    for ts in range(32):
        table.upsert(rows([9], ts, "oslo"))
    assert f"at {instant} blocks archival" in follow(table, "archival_blocked").message
    table.maintain()
    assert table.health().findings == []


def test_an_orphan_that_blocks_archival(path):
    table = create(path)
    first = update(table, 41)[0]
    table.clean()
    (path / "lima" / f"0badf00d-0_0-0-0_{int(first) + 1}.parquet").write_text("torn")
    table.archive()
    assert follow(table, "archival_blocked").path.startswith("lima/0badf00d")


def test_a_missing_file_is_reported_not_thrown(path):
    table = create(path)
    update(table, 1)
    (path / table.files()[0].path).unlink()
    [finding] = table.health().findings
    assert finding.severity == "error" and finding.command.startswith("parka verify ")


def test_no_command_is_advised_that_parka_would_refuse(path):
    update(create(path, "mor"), 10)
    with (path / ".hoodie" / "hoodie.properties").open("a") as properties:
        properties.write("hoodie.table.partial.update.mode=IGNORE_DEFAULTS\n")
    [finding] = parka.Table(path).health().findings
    assert (finding.kind, finding.command) == ("many_logs", None)


def test_the_advised_commands_widen_the_readers(path):
    table = create(path, "mor")
    update(table, 2)
    for name in ("Spark with Hudi 1.0", "Athena"):
        assert engines(table)[name].access == "none"
        run_advised(engines(table)[name].detail.partition("; run ")[2])
        assert engines(table)[name].access == "full"
    update(table, 1, first=3)
    assert engines(table)["Trino"].access == "read_optimized"
    run_advised(engines(table)["Trino"].detail.partition("; run ")[2])
    assert {name for name, engine in engines(table).items() if engine.access != "full"} == {"Daft"}


def test_every_engine_reads_a_version_6_copy_on_write_table_unless_it_is_orc(path, tmp_path):
    assert {engine.access for engine in engines(create(path, version=6)).values()} == {"full"}
    orc = create(tmp_path / "orc", version=6, options={"hoodie.table.base.file.format": "ORC"})
    assert engines(orc)["Trino"].access == "none" and "ORC" in engines(orc)["Trino"].detail
