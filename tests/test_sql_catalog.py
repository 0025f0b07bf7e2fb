"""The warehouse folder, and the statements that define and describe its tables."""

import pyarrow as pa
import pytest

import parka

TRIPS = """create table trips (id int not null comment 'its \\'the\\' key',
    city string, fare decimal(6,2),
    ts long, stops array<struct<at: timestamp, n: tinyint>>) using hudi partitioned by (city)
    comment 'rides' tblproperties (type = 'mor', primaryKey = 'id', preCombineField = 'ts',
    'hoodie.parquet.compression.codec' = 'snappy', owner 'ops')"""


@pytest.fixture
def sql(tmp_path):
    with parka.connect(tmp_path / "new" / "lake") as connection:
        yield lambda *arguments: connection.sql(*arguments).fetchall()


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "new" / "lake"


def test_a_table_is_a_folder_of_the_warehouse(sql, lake):
    sql(TRIPS)
    sql("insert into Trips values (1, 2.5, 1, null, 'a/b')")
    info = parka.Table(lake / "trips").info()
    assert (info.name, info.type, info.key, info.ordering) == ("trips", "mor", ["id"], ["ts"])
    assert sql("show partitions trips") == [("city=a%2Fb",)]
    assert sql("describe trips") == [
        ("id", "int", "its 'the' key"),
        ("fare", "decimal(6,2)", None),
        ("ts", "bigint", None),
        ("stops", "array<struct<at:timestamp,n:int>>", None),
        ("city", "string", None),
        ("# Partition Information", "", ""),
        ("# col_name", "data_type", "comment"),
        ("city", "string", None),
    ]
    assert sql("show tblproperties trips ('owner')") == [("owner", "ops")]
    parka.write(lake / "Other", [{"x": 1}])
    (lake / "notes.txt").write_text("no table")
    assert sql("show tables") == [("default", "Other", False), ("default", "trips", False)]
    assert sql("show tables like 't*'") == [("default", "trips", False)]
    assert sql("select x from other") == [(1,)]


@pytest.mark.parametrize(
    "more", ["", ", 'hoodie.write.table.version' = '6'", ", 'hoodie.index.type' = 'BUCKET'"]
)
def test_show_create_table_makes_the_same_table(sql, more):
    sql(TRIPS[:-1] + more + ")")
    sql("insert into trips values (1, 2.5, 1, null, 'a')")
    [[text]] = sql("show create table trips")
    described = sql("describe trips")
    sql("drop table trips")
    sql(text)
    sql("insert into trips values (1, 2.5, 1, null, 'a')")
    assert (sql("show create table trips"), sql("describe trips")) == ([(text,)], described)


def test_databases(sql, lake):
    sql("create database sales; create database if not exists SALES; use sales")
    sql("create table t using hudi as select 1 as n")
    assert (lake / "sales.db" / "t" / ".hoodie").is_dir()
    sql("use default")
    assert sql("select sales.t.n from spark_catalog.sales.t") == [(1,)]
    assert sql("show databases") == [("default",), ("sales",)]
    with pytest.raises(parka.InvalidArgumentError, match="has tables"):
        sql("drop database sales")
    sql("drop database sales cascade")
    assert list(lake.iterdir()) == []


def test_a_table_elsewhere_outlives_its_name(sql, tmp_path, lake):
    path = tmp_path / "far away"
    parka.write(path, [{"id": 1}], key="id")
    assert sql(f"select id from hudi.`{path}`") == [(1,)]
    sql(f"create table far using hudi location '{path}'; insert into far values (2)")
    with parka.connect(lake) as other:
        assert other.sql("select count(*) from far").fetchall() == [(2,)]
    with pytest.raises(parka.InvalidArgumentError, match="other columns"):
        sql(f"create table wrong (id string) using hudi location '{path}'")
    sql("alter table far rename to near; drop table near")
    assert parka.Table(path).info().name == "near"
    sql(f"create table far using hudi location '{path}'; drop table far purge")
    assert not path.exists()


def test_create_and_drop_mind_what_exists(sql, lake):
    sql("create table t (n int) using hudi; create table if not exists t (other int) using hudi")
    with pytest.raises(parka.TableExistsError, match="column 14: the table t exists"):
        sql("create table t (n int) using hudi")
    assert sql("select * from t") == []
    sql("drop table t; drop table if exists t")
    with pytest.raises(parka.TableNotFoundError):
        sql("drop table t")
    with pytest.raises(parka.InvalidInputError, match="no luck"):
        sql(
            "create table t using hudi as select if(id < 200000, id, "
            "raise_error('no luck')) as n from range(300000)"
        )
    assert list(lake.iterdir()) == []


@pytest.mark.parametrize("name", ["`../out`", "`a/b`", "`..`", "`.hidden`"])
def test_a_name_stays_inside_the_warehouse(sql, tmp_path, name):
    parka.write(tmp_path / "new" / "out", [{"x": 1}])
    for statement in [
        f"create table {name} (n int) using hudi",
        f"create database {name}",
        f"drop table {name}",
    ]:
        with pytest.raises(parka.Error):
            sql(statement)
    assert parka.Table(tmp_path / "new" / "out").scan().to_arrow().num_rows == 1


def test_alter_table(sql, lake):
    sql(TRIPS + "; insert into trips values (1, 2.5, 1, array(struct(null, 3)), 'a')")
    sql("""alter table trips add columns (tip double first,
          stops.element.note string comment 'why');
        alter table trips alter column stops.element.n type bigint;
        alter table trips alter column tip after ts;
        alter table trips change column fare price decimal(8,2) comment 'net';
        alter table trips drop columns if exists (gone, stops.element.at);
        alter table trips set tblproperties (owner = 'me');
        alter table trips unset tblproperties ('comment');
        alter table trips rename to rides""")
    assert sql("describe rides")[1:5] == [
        ("price", "decimal(8,2)", "net"),
        ("ts", "bigint", None),
        ("tip", "double", None),
        ("stops", "array<struct<n:bigint,note:string>>", None),
    ]
    assert sql("select stops[0] from rides") == [({"n": 3, "note": None},)]
    properties = dict(sql("show tblproperties rides"))
    assert properties["owner"] == "me"
    assert "comment" not in properties
    assert [path.name for path in lake.iterdir()] == ["rides"]


def test_indexes(sql):
    sql(TRIPS + "; insert into trips values (1, 2.5, 1, null, 'a'), (2, 3, 7, null, 'b')")
    sql("create index record_index on trips (id); create index by_ts on trips (ts)")
    sql("create index if not exists by_ts on trips (ts)")
    assert ("secondary_index_by_ts", "secondary_index", "ts") in sql("show indexes from trips")
    assert sql("select id from trips where ts = 7") == [(2,)]
    sql("drop index by_ts on trips; drop index if exists by_ts on trips")
    assert "secondary_index" not in [kind for _, kind, _ in sql("show indexes from trips")]


def test_truncate(sql):
    sql(TRIPS + "; insert into trips (id, ts, city) values (1, 1, 'a'), (2, 1, 'b'), (3, 1, null)")
    sql(
        "truncate table trips partition (city = 'a'); truncate "
        "table trips partition (city = 'nowhere')"
    )
    sql("alter table trips drop partition (city = null)")
    assert sql("select id from trips") == [(2,)]
    sql("truncate table trips")
    assert sql("select * from trips") == sql("show partitions trips") == []


def test_set(sql, lake):
    sql("set hoodie.parquet.compression.codec = gzip; set spark.sql.shuffle.partitions=4")
    sql("create table t using hudi as select 1 as n")
    assert parka.Table(lake / "t").properties()["hoodie.parquet.compression.codec"] == "gzip"
    with pytest.raises(parka.Error, match=r"hoodie\.no\.such"):
        sql("set hoodie.no.such = 1")
    for setting in ["spark.sql.ansi.enabled=true", "spark.sql.legacy.sizeOfNull=false"]:
        with pytest.raises(parka.UnsupportedError):
            sql(f"set {setting}")
    assert sql("set fs.s3a.secret.key = hunter2") == [("fs.s3a.secret.key", "***")]
    assert "hunter2" not in str(sql("set"))
    sql("reset; set time zone '+02:00'")
    assert sql("set hoodie.parquet.compression.codec")[0][1] == "<undefined>"
    assert sql("select hour(timestamp '2024-01-01 00:00:00Z')") == [(2,)]


def test_a_view_follows_its_tables_and_may_replace_itself(tmp_path):
    with parka.connect(tmp_path) as connection:
        connection.register("given", pa.table({"n": pa.array([1], pa.uint8())}))
        connection.sql("""create table t using hudi as select * from given;
            create temp view v (m) as select n from t;
            create or replace temp view v as select m * 10 as m from v;
            insert into t values (2)""")
        assert connection.sql("select m from v order by m").fetchall() == [(10,), (20,)]
        assert connection.sql("describe v").fetchall() == [("m", "int", None)]


def test_a_location_inside_the_warehouse_is_never_dropped_unasked(sql, lake):
    sql(f"create table own using hudi location '{lake}/own/' as select 1 as n")
    sql(f"create table alias using hudi location '{lake}/folder' as select 2 as n")
    assert [name for _, name, _ in sql("show tables")] == ["alias", "own"]
    for statement in ["drop table own", "drop table folder", "alter table folder rename to f"]:
        with pytest.raises(parka.InvalidArgumentError, match="LOCATION"):
            sql(statement)
    assert sql("select * from own, alias") == [(1, 2)]
    sql("drop table own purge; drop table alias")
    assert [path.name for path in lake.iterdir()] == ["folder"]
    sql(f"create table folder using hudi location '{lake}/folder'")


def test_file_urls_are_local(tmp_path):
    with parka.connect(f"file://{tmp_path}/lake") as connection:
        connection.sql(f"create table t (n int) using hudi location 'file://{tmp_path}/t'")
        connection.sql("drop table t purge; drop table if exists nowhere.t")
    assert [path.name for path in tmp_path.rglob("*")] == ["lake"]


def test_a_database_with_other_files_keeps_its_tables(sql, lake):
    sql("create database d comment 'mine'; create table d.t (n int) using hudi")
    (lake / "d.db" / "notes.txt").touch()
    with pytest.raises(parka.InvalidArgumentError, match=r"holds notes\.txt"):
        sql("drop database d cascade")
    assert sql("show tables in d") == [("d", "t", False)]


def test_a_refused_property_leaves_no_table(sql, lake):
    with pytest.raises(parka.InvalidArgumentError, match="may be a secret"):
        sql("create table t (n int) using hudi tblproperties ('fs.s3a.secret.key' = 'hunter2')")
    assert list(lake.iterdir()) == []


def test_the_parquet_tables_of_hudis_examples(sql, tmp_path, caplog):
    sql("create table plain (n int) using parquet; insert into plain values (1), (1)")
    assert "stored as a Hudi table" in caplog.text
    sql(f"call export_table('plain', '{tmp_path}/files')")
    sql(f"create table loaded using parquet location 'file://{tmp_path}/files/*.parquet'")
    assert sql("create table t using hudi as select n from loaded; select * from t") == [(1,), (1,)]
    assert sql("show views") == [("", "loaded", True)]


def test_serde_properties_are_properties(sql):
    sql(TRIPS + "; alter table trips set serdeproperties ('key1' = 'value1')")
    assert sql("show tblproperties trips ('key1')") == [("key1", "value1")]


def test_a_closed_connection_and_a_missing_spill_folder_are_explained(tmp_path):
    with parka.connect(tmp_path) as connection:
        result = connection.sql("select 1")
    with pytest.raises(parka.InvalidArgumentError, match="before close"):
        result.fetchall()
    with pytest.raises(parka.IoError, match=r"temporary files in .*absent"):
        parka.connect(tmp_path, {"parka.spill.dir": f"{tmp_path}/absent"})


@pytest.mark.parametrize(
    "text",
    [
        "set fs.s3a.secret.key=hunter2; select nope",
        "select nope; set fs.s3a.secret.key = 'hunter2 hunter2'",
        "create table t (n int) using hudi options ('a.password' =\n'hunter2') nope",
        "create table t (n int) using hudi options (a.token 'hunter2' nope",
    ],
)
def test_an_error_hides_a_secret_on_its_line(sql, text):
    with pytest.raises(parka.Error, match="nope") as failure:
        sql(text)
    assert "hunter2" not in str(failure.value)
