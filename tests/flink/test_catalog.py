"""The catalog whose databases and tables are folders."""

import pyarrow as pa
import pytest

import parka
from flink.cluster import BATCH, FlinkError
from flink.trips import COLUMNS, KEYED, trip


def use_catalog(flink, folder):
    flink.session(BATCH)
    flink.sql(f"CREATE CATALOG lake WITH ('type' = 'parka', 'catalog.path' = '{folder}')")
    flink.sql("USE CATALOG lake")


def described(flink, table):
    """By column: its type, and whether it is in the primary key."""
    return {row[0]: (row[1], bool(row[3])) for row in flink.sql(f"DESCRIBE {table}")}


def test_a_table_keeps_its_ddl_and_follows_new_columns(flink, tmp_path):
    use_catalog(flink, tmp_path)
    flink.sql("CREATE DATABASE sales")
    flink.sql(
        "CREATE TABLE sales.t (id SMALLINT PRIMARY KEY NOT ENFORCED, city STRING, t TIMESTAMP(3),"
        " twice AS id * 2, WATERMARK FOR t AS t) PARTITIONED BY (city)"
        " WITH ('table.type' = 'MERGE_ON_READ')"
    )
    table = parka.Table(tmp_path / "sales/t")
    assert table.info().type == "mor"
    flink.insert("INSERT INTO sales.t (id, city) VALUES (CAST(1 AS SMALLINT), 'lima')")
    table.upsert(pa.table({"id": [2], "city": ["rome"], "t": [None], "tip": [5]}))

    use_catalog(flink, tmp_path)
    assert flink.sql("SHOW DATABASES") == [["default"], ["sales"]]
    assert described(flink, "sales.t")["id"] == ("SMALLINT", True)
    assert "WATERMARK FOR `t`" in flink.sql("SHOW CREATE TABLE sales.t")[0][0]
    assert sorted(flink.sql("SELECT twice, tip FROM sales.t")) == [[2, None], [4, 5]]
    with pytest.raises(FlinkError, match="not empty"):
        flink.sql("DROP DATABASE sales")
    flink.sql("DROP TABLE sales.t")
    flink.sql("DROP DATABASE sales")
    assert [path.name for path in tmp_path.iterdir()] == ["default"]


@pytest.mark.slow
def test_tables_that_others_wrote_need_no_ddl(flink, tmp_path):
    rows = pa.Table.from_pylist([trip(1), trip(1, "lima")])
    parka.write(tmp_path / "default/by_city", rows, key="id", partition_by="city")
    parka.write(tmp_path / "default/flat", rows, key="id")
    (tmp_path / "default/notes").mkdir()
    use_catalog(flink, tmp_path)
    assert flink.sql("SHOW TABLES") == [["by_city"], ["flat"]]
    assert described(flink, "flat")["id"] == ("BIGINT", True)
    flink.insert("INSERT INTO by_city VALUES (1, 'lima', 0, 4)")
    flink.sql("CREATE TABLE totals AS SELECT id, SUM(fare + 1) AS total FROM by_city GROUP BY id")
    assert parka.Table(tmp_path / "default/totals").scan().to_arrow().to_pylist() == [
        {"id": 1, "total": 6}
    ]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"CREATE TABLE t ({COLUMNS}) WITH ('connector' = 'datagen')", "TEMPORARY"),
        (f"CREATE TABLE t ({COLUMNS}) WITH ('path' = 'elsewhere')", "TEMPORARY"),
        (f"CREATE TABLE t ({COLUMNS}) WITH ('fs.s3a.secret.key' = 'x')", "to the catalog"),
        (f"CREATE TABLE t ({KEYED}) WITH ('table.typ' = 'x')", "no option table.typ"),
        (f"CREATE TABLE `../t` ({COLUMNS})", "cannot be the name"),
        ("CREATE VIEW v AS SELECT 1", "TEMPORARY"),
        ("DROP DATABASE photos CASCADE", "not empty"),
    ],
)
def test_the_catalog_refuses_what_it_cannot_keep(flink, tmp_path, statement, message):
    (tmp_path / "photos/2026").mkdir(parents=True)
    use_catalog(flink, tmp_path)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(FlinkError, match=message):
        flink.sql(statement)
    assert sorted(tmp_path.rglob("*")) == before
