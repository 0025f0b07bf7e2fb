"""The scripts and expressions of tests/sql, which the interop tests also run on Hudi."""

import functools

import pytest

import parka
from support import sql_scripts
from support.sql_scripts import SCRIPTS, ZONE, table_types, text_rows


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    with parka.connect(
        tmp_path_factory.mktemp("w"), {"spark.sql.session.timeZone": ZONE}
    ) as opened:
        yield opened


@pytest.mark.parametrize(
    ("name", "type"), [(name, type) for name in SCRIPTS for type in table_types(name)]
)
@pytest.mark.parametrize("version", [6, 9])
def test_script(tmp_path, name, type, version):
    with parka.connect(tmp_path, {"hoodie.write.table.version": version}) as connection:
        sql_scripts.run_script(
            name, functools.partial(text_rows, connection), parka.Error, type=type, t=""
        )
        for _, table, is_temporary in connection.sql("show tables").fetchall():
            assert is_temporary or parka.Table(tmp_path / table).verify().ok


@pytest.mark.parametrize(("expression", "expected"), list(sql_scripts.expressions()))
def test_expression_means_what_it_does_in_spark(connection, expression, expected):
    assert text_rows(connection, f"select {sql_scripts.describing(expression)}") == [expected]
    result = connection.sql(f"select {expression}")
    assert result.to_arrow().schema == result.schema
