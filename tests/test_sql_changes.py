"""INSERT, UPDATE, DELETE and MERGE."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import parka

ORDERED = ", primaryKey = 'id', preCombineField = 'ts'"
UPSERT = "when matched then update set * when not matched then insert *"


@pytest.fixture(params=["cow", "mor"])
def create(request, tmp_path):
    with parka.connect(tmp_path) as connection:

        def run(properties=ORDERED, rows="(1, 'a', 5, 'x'), (2, 'b', 5, 'y')"):
            connection.sql(
                "create table t (id int, v string, ts long, p "
                "string) using hudi partitioned by (p) "
                f"tblproperties (type = '{request.param}'{properties}); insert into t values {rows}"
            )
            return connection

        run.type = request.param
        yield run


def rows(connection):
    return connection.sql("select * from t order by all").fetchall()


def source(values):
    return f"(select * from values {values} as v(id, v, ts, p)) s"


def commits(connection):
    return len(connection.sql("call show_commits('t', 100)").fetchall())


def test_insert_is_an_upsert_only_with_an_ordering_column(create):
    connection = create(", primaryKey = 'id'")
    connection.sql("insert into t values (1, 'again', 5, 'x')")
    assert len(rows(connection)) == 3
    connection.sql("set hoodie.spark.sql.insert.into.operation = upsert")
    assert connection.sql("insert into t values (2, 'new', 5, 'y')").commit.updated == 1


def test_insert_by_names_partitions_and_common_tables(create):
    connection = create()
    connection.sql("""insert into t by name select 'z' as p, 3 as id, '7' as ts;
        with s as (select 4 as n) insert into table t partition (p = 'z') select n, n, n from s;
        insert into t partition (p) (select id + 10, v, ts, p from t where id = 1)""")
    assert rows(connection)[2:] == [(3, None, 7, "z"), (4, "4", 4, "z"), (11, "a", 5, "x")]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("insert into t values (3, 'c', 'soon', 'x')", "ts is bigint, and cannot hold soon"),
        (
            "insert into t values (3, 'c', 1, 'x'), (3000000000, 'c', 1, 'x')",
            "id is int, and cannot hold 3000000000",
        ),
        ("insert into t values (3, 'c', date '2024-01-01', 'x')", "cannot take a date"),
        ("insert into t values (3, 'c', 1)", "3 values for the 4 columns"),
        ("insert into t (id, id) values (3, 3)", "given twice"),
        ("insert into t values (null, 'c', 1, 'x')", "id"),
        ("update t set p = 'y'", "partition column p cannot be updated"),
        ("update t set v = 1, v = 2", "assigned twice"),
        ("update t set ts = 6 + id * 9223372036854775000", "Overflow"),
        ("update t set _hoodie_file_name = 'x'", "no column _hoodie_file_name to write"),
        (
            f"merge into t using {source('(1, 1, 9, 1)')} on t.id "
            "= s.id when matched then update set v = v",
            "v is ambiguous",
        ),
        (
            f"merge into t using (select 1 as id) s on t.id = s.id {UPSERT}",
            r"\* needs the column v",
        ),
        (
            "merge into t using (select 1 as id) s on t.id = "
            "s.id when matched then update set id = 7",
            "cannot change id",
        ),
    ],
)
def test_a_failed_statement_changes_nothing(create, statement, message):
    connection = create()
    with pytest.raises(parka.Error, match=message):
        connection.sql(statement)
    assert rows(connection) == [(1, "a", 5, "x"), (2, "b", 5, "y")]
    assert commits(connection) == 1


def test_overwrite_replaces_the_table_or_the_partitions_that_spark_would(create):
    connection = create()
    connection.sql("set spark.sql.sources.partitionOverwriteMode = dynamic")
    connection.sql("insert overwrite t values (3, 'c', 1, 'y'), (3, 'newer', 2, 'y')")
    assert rows(connection) == [(1, "a", 5, "x"), (3, "newer", 2, "y")]
    connection.sql("reset; insert overwrite t partition (p = 'x') select 1, 'a', 1 where false")
    assert rows(connection) == [(3, "newer", 2, "y")]
    connection.sql("insert overwrite table t select id + 1, v, ts, 'z' from t")
    assert rows(connection) == [(4, "newer", 2, "z")]


def test_update_a_field_by_a_subquery(tmp_path):
    with parka.connect(tmp_path) as connection:
        result = connection.sql("""create table t using hudi tblproperties (primaryKey = 'id') as
              select id, struct(id as a, 'keep' as b) as s from range(3);
            update t x set x.s.a = (select max(id) from t) * 10 where id in (select min(id) from t);
            select s from t order by id limit 2""")
        assert result.fetchall() == [({"a": 20, "b": "keep"},), ({"a": 1, "b": "keep"},)]


@pytest.mark.parametrize(
    ("properties", "twins"),
    [
        (ORDERED, "(1, 'm', 7, 'x'), (1, 'n', 7, 'x'), (1, 'o', 6, 'x')"),
        (", primaryKey = 'id'", "(1, 'm', 7, 'x'), (1, 'n', 8, 'x')"),
        ("", "(1, 'm', 7, 'x'), (1, 'n', 8, 'x')"),
    ],
)
@pytest.mark.parametrize("clauses", [UPSERT, "when matched then update set v = s.v"])
def test_two_source_rows_for_one_target_are_an_error_unless_ordering_decides(
    create, properties, twins, clauses
):
    connection = create(properties)
    with pytest.raises(parka.InvalidInputError, match="several source rows for one row"):
        connection.sql(f"merge into t using {source(twins)} on t.id = s.id {clauses}")
    assert commits(connection) == 1


def test_ordering_decides_between_source_rows_before_any_condition(create):
    connection = create()
    twins = source("(1, 'new', 7, 'x'), (1, 'gone', 6, 'x'), (1, 'gone', 6, 'x')")
    connection.sql(
        f"merge into t using {twins} on t.id = s.id when matched and s.v = "
        "'gone' then delete when matched then update set v = s.v"
    )
    assert rows(connection)[0] == (1, "new", 5, "x")


@pytest.mark.parametrize(
    "properties",
    [ORDERED, ", primaryKey = 'id'", "", ORDERED + ", 'hoodie.populate.meta.fields' = 'false'"],
)
def test_merge_is_one_commit_of_all_its_clauses(create, properties):
    connection = create(
        properties, "(1, 'a', 5, 'x'), (2, 'b', 5, 'y'), (3, 'c', 5, 'y'), (4, 'd', 5, 'y')"
    )
    changes = source("(1, 'A', 6, 'x'), (2, null, 6, 'y'), (9, 'i', 1, 'z')")
    commit = connection.sql(f"""merge into t using {changes} on s.id = t.id
        when matched and s.v is null then delete when matched then update set v = t.v || s.v
        when not matched then insert *
        when not matched by source and id = 3 then update set v = 'left'""").commit
    assert (commit.inserted, commit.updated, commit.deleted) == (1, 2, 1)
    assert rows(connection) == [
        (1, "aA", 5, "x"),
        (3, "left", 5, "y"),
        (4, "d", 5, "y"),
        (9, "i", 1, "z"),
    ]
    assert commits(connection) == 2


@pytest.mark.parametrize("condition", ["", "and true"])
@pytest.mark.parametrize(("index", "copies"), [("SIMPLE", 2), ("GLOBAL_SIMPLE", 1)])
def test_merge_finds_a_key_in_another_partition_only_under_a_global_index(
    create, condition, index, copies
):
    connection = create(f"{ORDERED}, 'hoodie.index.type' = '{index}'")
    moved = source("(1, 'moved', 6, 'z')")
    connection.sql(f"merge into t using {moved} on t.id = s.id {condition} {UPSERT}")
    assert [row for row in rows(connection) if row[0] == 1] == [
        (1, "a", 5, "x"),
        (1, "moved", 6, "z"),
    ][-copies:]


def test_merge_by_other_columns_than_the_key(create):
    connection = create()
    connection.sql(
        "merge into t using (select 'b' as old) s on t.v = "
        "s.old when matched then update set v = 'B'"
    )
    assert rows(connection) == [(1, "a", 5, "x"), (2, "B", 5, "y")]


def test_an_older_delete_in_a_merge_loses_where_it_does_in_hudi(create):
    connection = create()
    connection.sql(
        "merge into t using (select 1 as id, 1 as ts) s on t.id = s.id when matched then delete"
    )
    assert len(rows(connection)) == {"cow": 1, "mor": 2}[create.type]


@pytest.mark.parametrize(
    "statement",
    [
        "update t set ts = ts + 1 where id = 1",
        "insert into t select id, v, ts + 1, p from t where id = 1",
        "merge into t using (select id, v, ts + 1 as ts, p from "
        f"t where id = 1) s on t.id = s.id {UPSERT}",
    ],
)
def test_racing_statements_lose_no_update(create, tmp_path, statement):
    connection = create()

    def count_up(_):
        with parka.connect(tmp_path) as own:
            for _ in range(4):
                own.sql(statement)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(count_up, range(3)))
    assert rows(connection)[0] == (1, "a", 17, "x")


@pytest.mark.parametrize("seed", range(3))
def test_random_statements_match_a_dict(create, seed):
    connection, generator = create(rows="(0, 'a', 0, '0')"), random.Random(seed)
    model = {0: ("a", 0)}
    for step in range(14):
        batch = {
            key: (f"v{step}", generator.randrange(8)) for key in generator.sample(range(12), 4)
        }
        values = ", ".join(f"({key}, '{v}', {ts}, '{key % 3}')" for key, (v, ts) in batch.items())
        newer = {key: row for key, row in batch.items() if row[1] >= model.get(key, row)[1]}
        limit = generator.randrange(8)
        match generator.randrange(5):
            case 0:
                connection.sql(f"insert into t values {values}")
                model |= newer
            case 1:
                connection.sql(f"merge into t using {source(values)} on t.id = s.id {UPSERT}")
                model |= newer
            case 2:
                connection.sql(
                    f"merge into t using {source(values)} on t.id = s.id when "
                    "matched and t.ts > ? then update set v = s.v",
                    [limit],
                )
                model |= {
                    k: (batch[k][0], ts)
                    for k, (_, ts) in model.items()
                    if k in batch and ts > limit
                }
            case 3:
                connection.sql(
                    "update t set v = v || '!', ts = ts + 1 where ts < :limit", {"limit": limit}
                )
                model |= {key: (v + "!", ts + 1) for key, (v, ts) in model.items() if ts < limit}
            case 4:
                connection.sql("delete from t where (id + ts) % 4 = ?", [limit % 4])
                model = {key: row for key, row in model.items() if (key + row[1]) % 4 != limit % 4}
        assert rows(connection) == [(key, *model[key], str(key % 3)) for key in sorted(model)]


def test_changes_across_a_rename(create):
    connection = create(ORDERED + ", 'hoodie.table.cdc.enabled' = 'true'")
    [[first]] = connection.sql("select max(_hoodie_commit_time) from t").fetchall()
    connection.sql("""update t set v = 'A' where id = 1; alter table t rename column v to w;
        alter table t add column v int; update t set v = 7 where id = 1;
        delete from t where id = 2""")
    images = ", ".join(
        f"get_json_object({side}, '$.{name}')" for side in ("before", "after") for name in "wv"
    )
    changes = connection.sql(
        f"select op, {images} from hudi_table_changes('t', 'cdc', ?) order by ts_ms", [first]
    )
    assert changes.fetchall() == [
        ("u", "a", None, "A", None),
        ("u", "A", None, "A", "7"),
        ("d", "b", None, None, None),
    ]
    latest = connection.sql(
        "select id, w, v from hudi_table_changes('t', 'latest_state', ?)", [first]
    )
    assert latest.fetchall() == [(1, "A", 7)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("update t", "needs SET"),
        ("update t set v = 1, t.V = 2", "assigned twice"),
        ("merge into t using range(2) s on t.id = s.id when matched then update", "needs SET"),
        (
            "merge into t using range(2) s on t.id = s.id "
            "when not matched then insert (id, id) values (7, 8)",
            "id is assigned twice",
        ),
    ],
)
def test_assignments_are_checked(create, statement, message):
    with pytest.raises(parka.InvalidArgumentError, match=message):
        create().sql(statement)


@pytest.mark.parametrize(
    "setting", ["hoodie.datasource.write.operation", "hoodie.spark.sql.insert.into.operation"]
)
def test_a_table_remembers_how_to_insert(create, tmp_path, setting):
    connection = create(f", primaryKey = 'id', '{setting}' = 'upsert'")
    with parka.connect(tmp_path) as later:
        assert later.sql("insert into t values (1, 'again', 5, 'x')").commit.updated == 1
    assert f"'{setting}' = 'upsert'" in connection.sql("show create table t").fetchall()[0][0]
    connection.sql(f"alter table t unset tblproperties ('{setting}')")
    assert connection.sql("insert into t values (1, 'again', 5, 'x')").commit.inserted == 1


def test_the_operation_insert_overwrite_spares_other_partitions(create):
    connection = create(ORDERED + ", 'hoodie.datasource.write.operation' = 'insert_overwrite'")
    connection.sql("insert overwrite t values (3, 'c', 1, 'y')")
    assert rows(connection) == [(1, "a", 5, "x"), (3, "c", 1, "y")]


@pytest.mark.parametrize(
    ("more", "kept"), [("", ["m", "n"]), ("when matched then update set *", ["n"])]
)
def test_new_rows_of_one_key_without_ordering_are_merged_as_in_hudi(create, more, kept):
    connection = create(", primaryKey = 'id'")
    twins = source("(7, 'm', 2, 'x'), (7, 'n', 1, 'x')")
    connection.sql(
        f"merge into t using {twins} on t.id = s.id {more} when not matched then insert *"
    )
    assert [v for key, v, *_ in rows(connection) if key == 7] == kept


def test_a_change_that_reaches_the_twin_of_a_row_says_so(create, caplog):
    connection = create(", primaryKey = 'id'", "(1, 'a', 5, 'x'), (2, 'b', 5, 'y')")
    connection.sql("insert into t values (1, 'twin', 6, 'x'); update t set v = 'B' where id = 2")
    assert not caplog.text
    connection.sql("delete from t where v = 'twin'")
    assert ((1, "a", 5, "x") in rows(connection)) != ("more than once" in caplog.text)


def test_partitions_that_a_key_generator_derives(tmp_path):
    with parka.connect(tmp_path) as connection:
        connection.sql("""create table t (id int, v string, at long) using hudi partitioned by (at)
              tblproperties (primaryKey = 'id', 'hoodie.table.keygenerator.type' = 'TIMESTAMP',
              'hoodie.keygen.timebased.timestamp.type' = 'UNIX_TIMESTAMP',
              'hoodie.keygen.timebased.output.dateformat' = 'yyyy');
            insert into t values (1, 'a', 1000000), (2, 'b', 2000000);
            merge into t using (select 1 as id, 3000000 as at) s on t.id = s.id
              when matched then update set v = 'A'""")
        with pytest.raises(parka.UnsupportedError, match="not by the value of at"):
            connection.sql("alter table t drop partition (at = 1000000)")
        assert rows(connection) == [(1, "A", 1000000), (2, "b", 2000000)]


def test_a_statement_that_runs_again_sees_the_new_columns(create, tmp_path, monkeypatch):
    connection, transact = create(), parka.Table.transact

    def after_a_rename(table, *arguments, **options):
        parka.Table(tmp_path / "t").alter(parka.RenameColumn("v", "w"))
        return transact(table, *arguments, **options)

    monkeypatch.setattr(parka.Table, "transact", after_a_rename)
    connection.sql("insert into t select 3, 'c', ts, p from t where id = 1")
    assert rows(connection)[2] == (3, "c", 5, "x")
    assert connection.sql("select * from t").schema.names == ["id", "w", "ts", "p"]


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ("update t set v = (select v from s) where id in (select id from s)", ["A", "b"]),
        ("delete from t where id in (select id from s)", ["b"]),
        (f"merge into t using s on t.id = s.id {UPSERT}", ["A", "b"]),
        ("merge into t using s on t.id = s.id when matched then delete", ["b"]),
    ],
)
def test_a_change_may_start_with_common_tables(create, change, left):
    connection = create()
    connection.sql(f"with s as (select 1 as id, 'A' as v, 6 as ts, 'x' as p) {change}")
    assert [row[1] for row in rows(connection)] == left


def test_merge_converts_the_ordering_value_of_its_source(create):
    connection = create()
    twins = source("(1, 'ten', '10', 'x'), (1, 'nine', '9', 'x')")
    connection.sql(f"merge into t using {twins} on t.id = s.id {UPSERT}")
    assert rows(connection)[0] == (1, "ten", 10, "x")


def test_default_is_null(create):
    connection = create()
    connection.sql("insert into t values (3, default, 1, 'x'), (4, 'DEFAULT', 1, 'x')")
    assert [row[1] for row in rows(connection)[2:]] == [None, "DEFAULT"]


@pytest.mark.parametrize("held_bytes", [0, 1 << 20])
def test_a_merge_gives_the_same_whether_or_not_its_source_fits_in_memory(
    create, monkeypatch, held_bytes
):
    monkeypatch.setattr("parka.sql._context._HELD_BYTES_MAX", held_bytes)
    connection = create()
    for values, clauses in [
        ("(1, 'c', 6, 'x'), (3, 'd', 1, 'x'), (3, 'e', 1, 'y')", UPSERT),
        ("(1, 'g', 8, 'x'), (1, 'f', 7, 'x')", UPSERT),
        ("(2, '!', 0, 'y'), (null, '?', 0, 'y')", "when matched then update set v = t.v || s.v"),
    ]:
        connection.sql(f"merge into t using {source(values)} on t.id = s.id {clauses}")
    assert rows(connection) == [
        (1, "g", 8, "x"),
        (2, "b!", 5, "y"),
        (3, "d", 1, "x"),
        (3, "e", 1, "y"),
    ]
    with pytest.raises(parka.Error, match="several source rows"):
        twice = source("(1, 'h', 9, 'x'), (1, 'i', 9, 'x')")
        connection.sql(f"merge into t using {twice} on t.id = s.id {UPSERT}")


@pytest.mark.parametrize(
    "create_as", ["(id int, t timestamp) using hudi {}", "using hudi {} as {}"]
)
def test_a_timestamp_partition_is_named_as_hudis_sql_names_it(tmp_path, create_as):
    row = "select 1 as id, timestamp '2024-01-02 03:04:05Z' as t"
    with parka.connect(tmp_path) as connection:
        connection.sql("create table t " + create_as.format("partitioned by (t)", row))
        connection.sql(f"insert into t {row}")
        assert connection.sql("delete from t where hour(t) >= 0").commit.deleted >= 1
    assert [path.name for path in tmp_path.glob("t/t=*")] == ["t=2024-01-02 03%3A04%3A05"]


def test_an_assigned_default_is_null(create):
    connection = create()
    connection.sql("update t set v = default where id = 1")
    given = source("(2, 'c', 6, 'y'), (3, 'd', 6, 'y')")
    connection.sql(
        f"merge into t using {given} "
        "on t.id = s.id when matched then update set v = default "
        "when not matched then insert (id, v, ts, p) values (s.id, default, 1, s.p)"
    )
    assert [v for _, v, *_ in rows(connection)] == [None] * 3
