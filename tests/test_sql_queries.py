"""What queries read, how they are pushed down, and how they fail."""

import datetime
import math
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import parka

UTC = datetime.UTC
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=UTC)


@pytest.fixture
def table(tmp_path):
    rows = pa.table(
        {
            "id": range(6),
            "city": ["a", "a", "b", "b", "c", None],
            "fare": [1.0, 2.0, 30.0, None, 3.0, math.nan],
            "at": pa.array(range(6), pa.timestamp("ms", "UTC")),
        }
    )
    parka.write(tmp_path / "trips", rows, key="id", partition_by="city", type="mor")
    return parka.Table(tmp_path / "trips")


@pytest.fixture
def connection(tmp_path, table):
    with parka.connect(tmp_path, {"spark.sql.session.timeZone": "UTC"}) as opened:
        yield opened


def column(connection, *arguments):
    return [value for [value] in connection.sql(*arguments).fetchall()]


def damage(table, city):
    [file] = [file for file in table.files() if file.partition == city]
    with open(f"{table.path}/{file.path}", "r+b") as stream:
        stream.truncate(10)


@pytest.mark.parametrize(
    ("where", "ids", "groups"),
    [
        ("city = 'a'", [0, 1], 1),
        ("city in ('a', 'c') and id > 0", [1, 4], 2),
        ("city is null", [5], 1),
        ("id between 2 and 3", [2, 3], 1),
        ("fare > 20", [2, 5], 2),
        ("fare between 2 and 3 and city like '%'", [1, 4], 3),
        ("not fare > 20", [0, 1, 4], 3),
        ("at < timestamp '1970-01-01 00:00:00.0015'", [0, 1], 1),
        ("at < timestamp '1970-01-02 00:00:00.0015' - interval 1 day", [0, 1], 1),
    ],
)
def test_filters_are_exact_and_prune_files(connection, where, ids, groups):
    assert column(connection, f"select id from trips where {where} order by id") == ids
    [plan] = column(connection, f"explain select id from trips where {where}")
    assert f"Scan trips: reads {groups} of 4 file groups, {4 - groups} pruned" in plan


def test_explain_reads_no_rows_and_covers_each_side_of_a_join(connection, table):
    damage(table, "a")
    [plan] = column(
        connection,
        "explain select b.fare from (select * from trips) a "
        "join trips b using (id) where a.city = 'a'",
    )
    assert "reads 1 of 4" in plan
    assert "columns: id, fare" in plan
    assert "pruned: b/" in plan
    with pytest.raises(parka.CorruptError, match=r"\.parquet"):
        connection.sql("select sum(fare) from trips").fetchall()
    assert column(connection, "select sum(fare) from trips where city = 'c'") == [3]


def test_a_result_keeps_its_snapshot(connection, table):
    result = connection.sql("select count(*) from trips a join trips b using (id)")
    first = table.timeline()[0].instant
    table.delete(where="id < 2")
    assert result.fetchall() == result.fetchall() == [(6,)]
    assert column(connection, "select count(*) from trips") == [4]
    assert column(connection, "select count(*) from trips timestamp as of ?", [first]) == [6]
    assert column(
        connection, "select count(*) from trips timestamp as of now() + interval 1 day"
    ) == [4]
    assert column(connection, "select count(*) from hudi_query('trips', 'read_optimized')") == [6]


def test_meta_columns_are_hidden_unless_named(connection):
    result = connection.sql("select _hoodie_record_key, *, count(*) over (), id + 1 from trips")
    assert result.schema.names[:5] == ["_hoodie_record_key", "id", "city", "fare", "at"]
    assert result.schema.names[-1] == "(id + 1)"


def test_a_result_in_each_form(connection):
    result = connection.sql("select id, at, array(city) as cities from trips where id = 1")
    expected = {"id": [1], "at": [EPOCH + datetime.timedelta(milliseconds=1)], "cities": [["a"]]}
    assert pa.table(result).to_pydict() == result.to_arrow().to_pydict() == expected
    assert result.to_polars()["id"].to_list() == result.to_pandas()["id"].tolist() == [1]


def test_files_join_with_tables(connection, tmp_path):
    rows = pa.table({"city": ["a"], "n": pa.array([7], pa.int16())})
    (tmp_path / "set" / "year=2024").mkdir(parents=True)
    (tmp_path / "set" / "_SUCCESS").touch()
    pq.write_table(rows, tmp_path / "set" / "year=2024" / "it's [1].parquet")
    pyarrow.orc.write_table(rows, tmp_path / "f.orc")
    (tmp_path / "f.csv").write_bytes(b"\xef\xbb\xbfcity,n\r\na,7\r\n")
    (tmp_path / "f.json").write_text('{"n": 7, "city": "a", "day": "2024-01-02"}\n')
    connection.sql(
        f"create temp view v using csv options (path '{tmp_path}/f.csv', "
        "header 'true', inferSchema 'true')"
    )
    for name in [
        f"parquet.`{tmp_path}/set`",
        f"orc.`{tmp_path}/f.orc`",
        f"json.`{tmp_path}/f.json`",
        f"'{tmp_path}/f.csv'",
        "v",
    ]:
        assert column(
            connection, f"select id + n from trips join {name} f using (city) order by 1"
        ) == [7, 8]
    assert connection.sql(f"select * from json.`{tmp_path}/f.json`").fetchall() == [
        ("a", "2024-01-02", 7)
    ]
    assert column(connection, f"select _c1 from csv.`{tmp_path}/f.csv`") == ["n", "7"]
    assert column(connection, f"select year from parquet.`{tmp_path}/set`") == [2024]
    with pytest.raises(parka.Error, match="is a Hudi table"):
        connection.sql(f"select * from parquet.`{tmp_path}/trips`")


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -(2**63),
        1.5,
        Decimal("-0.10"),
        "'; drop table trips; --\\\0é",
        b"\0\xff",
        [1, None],
        EPOCH,
        EPOCH.date(),
    ],
)
def test_a_parameter_stays_a_value(connection, value):
    assert connection.sql("select ?, '?' /* ? */", [value]).fetchall() == [(value, "?")]
    assert column(connection, "select :x from trips where id = :n", {"x": value, "n": 1}) == [value]


@pytest.mark.parametrize(
    ("text", "word", "kind"),
    [
        ("selec 1", "selec", parka.UnsupportedError),
        ("select 1 from trips were id = 1", "id", parka.InvalidArgumentError),
        ("select 'open", "'", parka.InvalidArgumentError),
        ("select 1;\nselect id,\n  t.fares from trips t", "t.fares", parka.InvalidArgumentError),
        ("select * from tripz", "tripz", parka.TableNotFoundError),
        ("select soundex(city) from trips", "soundex", parka.UnsupportedError),
        ("select upper(city, 1) from trips", "upper", parka.InvalidArgumentError),
        ("select * from trips tablesample (10 percent)", "tablesample", parka.UnsupportedError),
        ("select * from trips version as of 3", "version", parka.UnsupportedError),
        ("select * from trips qualify id = 1", "qualify", parka.UnsupportedError),
        ("with recursive r as (select 1) select * from r", "recursive", parka.UnsupportedError),
        ("select date_format(at, 'QQ') from trips", "date_format", parka.UnsupportedError),
        ("select * from trips where id", "id", parka.InvalidArgumentError),
        ("select * from trips limit 'x'", "'x'", parka.InvalidArgumentError),
        ("create table t (n int) using hudi clustered by (n)", "clustered", parka.UnsupportedError),
        ("create table t (n int) using delta", "delta", parka.UnsupportedError),
        ("create table t (n varint) using hudi", "varint", parka.UnsupportedError),
        ("alter table trips set location '/x'", "set", parka.UnsupportedError),
        ("insert into trips default values", "default", parka.UnsupportedError),
        ("call show_comits('trips')", "show_comits", parka.UnsupportedError),
        ("call show_commits('trips', limt => 1)", "limt", parka.InvalidArgumentError),
        ("select " + "(" * 3000 + "1" + ")" * 3000, "select", parka.UnsupportedError),
    ],
)
def test_an_error_points_at_the_word(connection, text, word, kind):
    with pytest.raises(kind, match=r"^line \d+, column \d+: ") as raised:
        connection.sql(text)
    *_, line, marks = str(raised.value).splitlines()
    assert line[marks.index("^") : len(marks)] == word


@pytest.mark.parametrize(
    "expression",
    [
        "2147483647 + 1",
        "cast(3e10 as int)",
        "cast(300 as tinyint)",
        "date 'soon'",
        "cast('12:30' as timestamp)",
        "to_date('2024-1-2', 'yyyy-MM-dd')",
        "to_date('1/2/24', 'M/d/yyyy')",
        "date_trunc('d', now())",
        "split('a|b', '|')",
        "regexp_replace('ab', '.*', 'x')",
        "sequence(1, 3, -1)",
        "rand() as r, r - r",
        "rand(1)",
        """from_json('{"a": "x"}', 'a int')""",
        "from_json('{}', 'a decimal(38,9)')",
        "from_json('{}', 'a int; b')",
        "format_string('%d', 'a')",
        "explode(array(1)) group by 1",
        "1e999",
        "cast(1 as decimal(0,0))",
        "'a' similar to 'b' escape 'c'",
        "1 order by -1",
        "true + 1",
        "'a' rlike '(?=a)'",
    ],
)
def test_what_cannot_follow_spark_is_refused(connection, expression):
    with pytest.raises(parka.Error):
        connection.sql(f"select {expression}").fetchall()


def test_long_lists_and_a_hundred_levels_are_within_the_limits(connection):
    assert column(connection, "select " + "(1 + " * 100 + "0" + ")" * 100) == [100]
    tests = " or ".join(f"id = {i}" for i in range(5, 1500))
    assert column(connection, f"select id from trips where {tests}") == [5]
    selects = " union all ".join(f"select {i} as n" for i in range(300))
    assert column(connection, f"select sum(n) from ({selects})") == [44850]


def test_a_closed_connection_says_so(connection):
    result = connection.sql("select 1")
    connection.close()
    for use in [result.fetchall, lambda: connection.sql("select 1")]:
        with pytest.raises(parka.Error, match="closed"):
            use()


def test_duckdb_gets_columns_and_filters_pushed_down(table):
    relation = table.to_duckdb(duckdb.connect(config={"autoinstall_known_extensions": False}))
    assert relation.filter("fare > 20").project("id").order("id").fetchall() == [(2,), (5,)]
    table.delete(where="id = 2")
    damage(table, "a")
    assert relation.filter("city = 'b'").project("id").fetchall() == [(3,)]
    with pytest.raises(duckdb.Error, match=r"\.parquet"):
        relation.sum("fare").fetchall()


@pytest.mark.parametrize(
    ("test", "ids"),
    [
        (pl.col("city") == "b", [2, 3]),
        (pl.col("city").is_null() | (pl.lit(3) < pl.col("id")), [4, 5]),
        ((pl.col("fare") > 20.0) & (pl.col("id") % 2 == 1), [5]),
        (pl.col("id").is_between(2, 3), [2, 3]),
        (pl.col("city").is_in(["c", "it's"]), [4]),
        (pl.col("at") >= EPOCH + datetime.timedelta(milliseconds=5), [5]),
    ],
)
def test_polars_gets_columns_and_filters_pushed_down(table, test, ids):
    frame = table.scan_polars()
    assert frame.filter(~test).collect().equals(table.scan().to_polars().filter(~test))
    assert frame.head(2).collect().height == 2
    damage(table, "a")
    assert sorted(frame.filter(test).select("id").collect()["id"]) == ids


def test_current_database_follows_use(connection):
    assert column(connection, "select current_database()") == ["default"]
    assert column(connection, "create database d; use d; select current_database()") == ["d"]


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_csv_files_separator_is_worked_out(connection, tmp_path, separator):
    (tmp_path / "f.csv").write_text("a,b\n1,x\n2,y\n".replace(",", separator))
    assert connection.sql(f"select b, a from '{tmp_path}/f.csv'").fetchall() == [("x", 1), ("y", 2)]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"a,b\r\n1,x\n2,y,z\n", "not a regular CSV")]
)
def test_an_irregular_csv_file_is_refused(connection, tmp_path, content, cause):
    (tmp_path / "f.csv").write_bytes(content)
    with pytest.raises(parka.InvalidInputError, match=cause):
        connection.sql(f"select * from '{tmp_path}/f.csv'").fetchall()
