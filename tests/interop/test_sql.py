"""The same SQL on Hudi and on Parka."""

import functools
import re

import pytest

import parka
from parka.sql.procedures import PROCEDURES
from support import sql_scripts
from support.spark import NO_TIMELINE_SERVER, HudiError
from support.sql_scripts import SCRIPTS, ZONE, table_types, text_rows

SETTINGS = {
    **NO_TIMELINE_SERVER,
    "hoodie.spark.sql.insert.into.operation": "upsert",
    # With statistics, Hudi misses rows for "c like 'x%' or c is null".
    "hoodie.enable.data.skipping": "false",
}
# Only where a script needs them, as Hudi then refuses a partial MERGE on merge-on-read.
EVOLUTION = {
    "hoodie.schema.on.read.enable": "true",
    "hoodie.datasource.write.schema.allow.auto.evolution.column.drop": "true",
}
# Parka's own, and spellings of other releases.
NOT_IN_HUDI = {
    "export_table",
    "repair_table",
    "create_savepoints",
    "delete_savepoints",
    "show_savepoint",
}
NOT_IN_HUDI |= {"rollback_savepoint", "rollback_savepoints", "rollback_to_savepoints"}


@pytest.fixture(autouse=True)
def spark_sql(hudi, fresh_settings):
    if hudi.release.version != "1.1.1":
        pytest.skip("Parka's SQL is that of Hudi 1.1.1")
    for name, value in SETTINGS.items():
        hudi.sql(f"set {name}={value}")
    yield
    hudi.sql("reset")


@pytest.mark.parametrize(
    ("name", "type"), [(name, type) for name in SCRIPTS for type in table_types(name)]
)
def test_a_script_gives_the_same_tables_and_each_side_reads_the_others(hudi, tmp_path, name, type):
    for setting, value in EVOLUTION.items() if name == "evolution" else ():
        hudi.sql(f"set {setting}={value}")
    prefix = f"{type}_"
    sql_scripts.run_script(name, hudi.sql, HudiError, checks_messages=False, type=type, t=prefix)
    with parka.connect(tmp_path) as connection:
        ours = functools.partial(text_rows, connection)
        sql_scripts.run_script(name, ours, parka.Error, type=type, t=prefix)
        for _, table, is_temporary in connection.sql("show tables").fetchall():
            if is_temporary:
                continue
            columns = ", ".join(
                f"cast({c} as string)"
                for c in connection.sql(f"select * from {table}").schema.names
            )
            expected = sorted(ours(f"select {columns} from {table}"))
            assert sorted(hudi.sql(f"select {columns} from {table}")) == expected
            described = hudi.sql(f"describe extended {table}")
            location = re.search(r"file:[^,\]']+", str(described))[0]
            assert sorted(ours(f"select {columns} from hudi.`{location}`")) == expected
            data_columns = [row[:2] for row in described if not row[0].startswith("_hoodie")]
            assert (
                data_columns[: len(expected[0])]
                == [row[:2] for row in ours(f"describe {table}")][: len(expected[0])]
            )
            hudi.sql(f"create table parkas_{table} using hudi location '{tmp_path / table}'")
            assert sorted(hudi.sql(f"select {columns} from parkas_{table}")) == expected


def test_expressions_mean_what_the_file_says(hudi):
    hudi.sql(f"set spark.sql.session.timeZone={ZONE}")
    cases = list(sql_scripts.expressions())
    for start in range(0, len(cases), 40):
        some = cases[start : start + 40]
        [row] = hudi.sql("select " + ", ".join(sql_scripts.describing(text) for text, _ in some))
        assert [(text, row[2 * i : 2 * i + 2]) for i, (text, _) in enumerate(some)] == some


def test_procedures_have_hudis_arguments_and_columns(hudi):
    for name in PROCEDURES.keys() - NOT_IN_HUDI:
        [[text]] = hudi.sql(f"call help(cmd => '{name}')")
        parameters, columns = (
            re.findall(r"(?m)^\s*(\w+)\s", part)[1:]
            for part in text.removeprefix("parameters:").split("outputType:")
        )
        assert [parameter.name for parameter in PROCEDURES[name].parameters] == parameters, name
        assert [
            column.partition(":")[0] for column in PROCEDURES[name].columns.split()
        ] == columns, name
