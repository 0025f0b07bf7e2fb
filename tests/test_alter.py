"""Changing a table's columns, name and properties."""

import datetime
import json
import pickle
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parka
from parka import (
    AddColumn,
    CommentColumn,
    DropColumn,
    MoveColumn,
    RenameColumn,
    RetypeColumn,
    SetNullable,
)
from support.checked_table import ALWAYS_LOG, NO_SERVICES
from support.stats_records import stats_records

ROWS = [{"id": i, "ts": 1, "part": f"p{i % 2}", "b": 10 + i, "c": 90 + i} for i in range(4)]
B = [10, 11, 12, 13]
REUSE = (DropColumn("c"), RenameColumn("b", "c"))


def create(path, rows=ROWS, options=None, **spec):
    options = {**NO_SERVICES, **ALWAYS_LOG, **(options or {})}
    parka.write(path, rows, key="id", ordering="ts", partition_by="part", options=options, **spec)
    return parka.Table(path)


def with_column(path, values, **spec):
    """A table whose column `v` has these values."""
    ids = range(len(values))
    fixed = {"id": ids, "ts": [1] * len(ids), "part": ["p"] * len(ids)}
    return create(path, pa.table({**fixed, "v": values}), **spec)


def column(table, name, **query):
    return table.scan(**query).to_arrow().sort_by("id")[name].to_pylist()


def data_files(path):
    return {file: file.read_bytes() for file in path.glob("p*/*")}


def history_files(path):
    return sorted((path / ".hoodie/.schema").iterdir())


@pytest.fixture(params=[("cow", 9), ("mor", 9), ("mor", 6)], ids=str)
def table(request, tmp_path):
    """With a log in one partition, if it is merge-on-read."""
    table_type, version = request.param
    table = create(tmp_path, type=table_type, table_version=version)
    table.upsert([ROWS[1]])
    return table


def test_a_column_that_takes_a_dropped_ones_name_keeps_its_own_values(table, tmp_path):
    before, files = table.timeline()[-1], data_files(tmp_path)
    commit = table.alter(*REUSE)
    assert table.timeline()[-1].instant == commit.instant
    assert table.timeline()[-1].operation == "alter_schema"
    assert data_files(tmp_path) == files
    assert table.schema.names == ["id", "ts", "part", "c"]
    assert column(table, "c") == column(table, "c", read_optimized=True) == B
    assert column(table, "id", filter="c = 11") == [1]
    assert column(table, "c", as_of=before) == [90, 91, 92, 93]
    assert column(table, "id", as_of=before, filter="c = 92") == [2]
    assert table.changes("earliest").to_arrow().sort_by("id")["c"].to_pylist() == B

    # The old file has this very value under that name.
    table.upsert([{"id": 0, "ts": 2, "part": "p0", "c": 90}])
    assert column(table, "c") == [90, 11, 12, 13]
    assert table.changes(commit).to_arrow()["c"].to_pylist() == [90]
    table.cluster()
    assert column(table, "c") == [90, 11, 12, 13]
    assert table.verify().ok


def test_a_column_that_is_dropped_and_added_again_is_null_in_old_rows(table):
    schema = table.schema
    table.alter(DropColumn("c"), AddColumn("c", pa.int64()))
    assert table.schema == schema
    assert column(table, "c") == [None] * 4
    assert column(table, "id", filter="c is null") == [0, 1, 2, 3]
    table.upsert([ROWS[0]])
    assert column(table, "c") == [90, None, None, None]


def test_a_write_can_bring_back_a_dropped_name_but_not_its_values(table):
    table.alter(DropColumn("c"))
    table.upsert([ROWS[0]])
    assert column(table, "c") == [90, None, None, None]
    assert column(table, "id", filter="c is null") == [1, 2, 3]
    assert table.verify().ok


def test_an_export_has_the_new_columns(table, tmp_path_factory):
    table.alter(*REUSE)
    folder = tmp_path_factory.mktemp("export")
    table.export(folder)
    assert pq.read_table(folder).sort_by("id")["c"].to_pylist() == B


CENTS = pa.decimal128(6, 2)


@pytest.mark.parametrize(
    ("stored", "to", "expected"),
    [
        (pa.array([Decimal("12.34")], CENTS), pa.decimal128(30, 2), [Decimal("12.34")]),
        (pa.array([Decimal("12.34")], CENTS), pa.decimal128(12, 5), [Decimal("12.34")]),
        (pa.array([Decimal("-0.50"), None], CENTS), pa.string(), ["-0.50", None]),
        (pa.array([7, -(2**31)], pa.int32()), pa.int64(), [7, -(2**31)]),
        (pa.array([9999, None], pa.int32()), CENTS, [Decimal(9999), None]),
        (pa.array([2**24 + 1]), pa.float32(), [2.0**24]),
        (pa.array([0.1], pa.float32()), pa.float64(), [0.1]),
        (pa.array([1e10, 1.0]), pa.string(), ["1.0E10", "1.0"]),
        (pa.array([1.005, -1.005, 1e-30]), CENTS, [Decimal("1.01"), Decimal("-1.01"), 0]),
        (pa.array(["+1.5e2", ".005", "7.", "-0"]), CENTS, [150, Decimal("0.01"), 7, 0]),
        (pa.array(["2024-2-29", None]), pa.date32(), [datetime.date(2024, 2, 29), None]),
        (pa.array([datetime.date(2024, 2, 29)]), pa.string(), ["2024-02-29"]),
        (pa.array(["é"]), pa.binary(), ["é".encode()]),
        (pa.array(["é".encode()]), pa.string(), ["é"]),
    ],
)
def test_old_values_read_in_the_new_type(tmp_path, stored, to, expected):
    table = with_column(tmp_path, stored)
    table.alter(RetypeColumn("v", to))
    assert table.schema.field("v").type == to
    assert column(table, "v") == expected
    table.upsert([{"id": 99, "ts": 1, "part": "p", "v": None}])
    table.cluster()
    assert column(table, "v") == [*expected, None]


@pytest.mark.parametrize(
    ("stored", "to", "message"),
    [
        (["2024-01-01", "soon"], pa.date32(), "'soon' is not a date"),
        (["2023-02-29"], pa.date32(), "'2023-02-29' is not a date"),
        (["1,5"], CENTS, "'1,5' does not fit"),
        (["9999.995"], CENTS, "'9999.995' does not fit"),
        (["1e999999999"], CENTS, "does not fit"),
        ([10_000], CENTS, "'10000' does not fit"),
        ([float("nan")], CENTS, "'NaN' does not fit"),
        ([1], pa.int32(), "from bigint to int"),
        ([1.5], pa.int64(), "from double to bigint"),
        ([True], pa.string(), "from boolean to string"),
        (pa.array([Decimal(1)], CENTS), pa.decimal128(6, 3), "gain digits"),
        ([[1]], pa.list_(pa.string()), "such as 'v.element'"),
    ],
)
def test_a_type_that_cannot_hold_the_values_is_refused(tmp_path, stored, to, message):
    table = with_column(tmp_path, stored)
    before = table.timeline(), table.properties()
    with pytest.raises(parka.InvalidArgumentError, match=message):
        table.alter(RetypeColumn("v", to))
    assert (table.timeline(), table.properties()) == before


def test_values_in_logs_and_under_them_must_convert_too(tmp_path):
    table = with_column(tmp_path, ["1"], type="mor")
    for value in ["one", "1"]:
        table.upsert([{"id": 0, "ts": 1, "part": "p", "v": value}])
        with pytest.raises(parka.InvalidArgumentError, match=r"'one'.*compact"):
            table.alter(RetypeColumn("v", CENTS))
    table.compact()
    table.alter(RetypeColumn("v", CENTS))
    assert column(table, "v") == [1]


def test_a_type_that_hudi_cannot_reach_from_an_old_file_is_refused(tmp_path):
    table = with_column(tmp_path / "chain", pa.array([None], pa.int64()))
    table.alter(RetypeColumn("v", pa.string()))
    with pytest.raises(parka.InvalidArgumentError, match="may hold 'v' as bigint"):
        table.alter(RetypeColumn("v", pa.date32()))
    table.cluster("id")
    assert table.alter(RetypeColumn("v", pa.date32())).instant
    with pytest.raises(parka.InvalidArgumentError, match=r"release 1\.1"):
        with_column(tmp_path / "old", ["x"], table_version=6).alter(RetypeColumn("v", pa.binary()))


def test_a_value_goes_through_every_type_of_its_column(tmp_path, caplog):
    table = with_column(tmp_path, [1.005])
    table.alter(RetypeColumn("v", CENTS))
    assert "Hudi" not in caplog.text
    table.alter(RetypeColumn("v", pa.string()))
    assert column(table, "v") == ["1.01"]
    assert "without going through decimal(6,2)" in caplog.text


def test_a_column_becomes_required_only_without_nulls(table):
    table.alter(SetNullable("b", False))
    assert not table.schema.field("b").nullable
    with pytest.raises(parka.InvalidInputError, match="'b'"):
        table.upsert([{**ROWS[0], "b": None}])
    table.upsert([{**ROWS[0], "c": None}])
    for changes in [[SetNullable("c", False)], [AddColumn("d", CENTS), SetNullable("d", False)]]:
        with pytest.raises(parka.InvalidArgumentError, match="is null in some rows"):
            table.alter(*changes)
    table.alter(SetNullable("b", True))
    table.upsert([{**ROWS[2], "b": None}])
    assert column(table, "b") == [10, 11, None, 13]


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_a_required_field_may_be_in_a_null_struct(tmp_path, table_type):
    values = [{"day": "2024-01-02", "tags": [1, None]}, None]
    table = with_column(tmp_path, values, type=table_type)
    with pytest.raises(parka.InvalidArgumentError, match=r"'v\.tags\.element' is null"):
        table.alter(SetNullable("v.tags.element", False))
    table.alter(SetNullable("v.day", False), SetNullable("v.tags", False))
    table.upsert([{"id": i, "ts": 1, "part": "p", "v": values[i]} for i in (1, 0)])
    table.alter(RetypeColumn("v.day", pa.date32()))
    expected = [{"day": datetime.date(2024, 1, 2), "tags": [1, None]}, None]
    assert column(table, "v") == expected
    table.cluster("id")
    assert column(table, "v") == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([DropColumn("ID")], "'id' cannot be dropped, because it is part of the table's key"),
        ([RenameColumn("part", "city")], "'part' cannot be renamed, because it is a partition"),
        ([RetypeColumn("ts", pa.float64())], "'ts' cannot be retyped, because it is an ordering"),
        ([DropColumn("ts"), AddColumn("ts", pa.int64())], "'ts' cannot be dropped"),
        ([DropColumn("_hoodie_commit_time")], "meta columns"),
        ([RenameColumn("v", "_hoodie_record_key")], "meta columns"),
        ([RenameColumn("v", "_hoodie_is_deleted")], "marks deletes"),
        ([AddColumn("_hoodie_is_deleted", pa.string())], "be boolean"),
        ([AddColumn("V", pa.int64())], "already a column 'v'"),
        ([RenameColumn("v", "ts")], "already a column 'ts'"),
        ([RenameColumn("v", " ")], "cannot be empty"),
        ([DropColumn("w")], "no column 'w'; the table has 'id'"),
        ([DropColumn("v.value.y")], r"no column 'v\.value\.y'; 'v\.value' has 'x'"),
        ([DropColumn("v.value.x")], "at least one field"),
        ([DropColumn("v.value")], "part of a list or a map"),
        ([DropColumn("id.x")], "has no fields"),
        ([DropColumn("v..x")], "not the name of a column"),
        ([DropColumn([])], "not the name of a column"),
        ([AddColumn("v.y", pa.int64())], r"called 'v\.value'"),
        ([RetypeColumn("v.key", pa.date32())], "required strings"),
        ([SetNullable("v.key", True)], "required strings"),
        ([MoveColumn("v")], "first, or after"),
        ([MoveColumn("v", after="v")], "after itself"),
        ([MoveColumn("v", first=True, after="id")], "both first and after"),
        ([AddColumn("w", pa.int64(), after="x")], "no column 'x'"),
        ([AddColumn("w", "bigint")], "a pyarrow type"),
        ([AddColumn("w", pa.int64()), "drop v"], "each change must be"),
    ],
)
def test_a_bad_change_is_refused_with_all_the_others(tmp_path, changes, message):
    kind = pa.map_(pa.string(), pa.struct([("x", pa.int64())]))
    table = with_column(tmp_path, pa.array([[("k", {"x": 1})]], kind))
    schema = table.schema
    with pytest.raises(parka.InvalidArgumentError, match=message):
        table.alter(*changes)
    assert table.schema == schema
    assert history_files(tmp_path) == []


def test_changes_that_leave_the_columns_alone_make_no_commit(table, tmp_path):
    there_and_back = RenameColumn("b", "x"), RenameColumn("x", "b")
    assert table.alter(*there_and_back, RetypeColumn("c", pa.int64())).instant is None
    assert history_files(tmp_path) == []


def test_a_table_without_rows_can_be_altered(tmp_path):
    table = parka.Table.create(tmp_path, {"id": pa.int64(), "a": pa.int32()}, key="id")
    table.alter(RenameColumn("a", "my col"), AddColumn("b", pa.int8(), first=True))
    table.alter(SetNullable("b", False))
    table.upsert([{"id": 1, "my col": 2, "b": 3}])
    assert table.scan().to_arrow().to_pylist() == [{"b": 3, "id": 1, "my_col": 2}]


def test_comments_stay_through_writes_and_changes(tmp_path):
    def commented(name, kind, comment):
        return pa.field(name, kind, metadata={"comment": comment})

    inner = pa.struct([commented("x", pa.int64(), "inner")])
    schema = pa.schema([commented("id", pa.int64(), 'the "clé"'), ("s", inner)])
    table = parka.Table.create(tmp_path, schema, key="id")
    assert table.schema.equals(schema, check_metadata=True)
    table.upsert([{"id": 1, "s": {"x": 2}, "added": 3}])
    table.alter(CommentColumn("s.x", None), AddColumn("t", pa.int64(), "new"))
    table.alter(CommentColumn("added", "late"), RenameColumn("added", "n"))
    table.upsert([{"id": 2, "s": None, "n": 4, "t": 5, "last": 6}])
    comments = [(field.metadata or {}).get(b"comment", b"").decode() for field in table.schema]
    assert comments == ['the "clé"', "", "late", "new", ""]
    assert not table.schema.field("s").type.field("x").metadata
    assert column(table, "n") == [3, 4]


def test_statistics_follow_a_column_to_its_new_name(tmp_path):
    table = create(tmp_path)
    table.create_index("column_stats", ["b", "c"])
    table.alter(RenameColumn("b", "x"))
    assert table.indexes()[1].columns[-2:] == ["x", "c"]
    scan = table.scan(filter="x = 13")
    assert scan.to_arrow()["id"].to_pylist() == [3]
    assert scan.stats.file_groups_read == 1


def test_statistics_under_a_reused_name_cover_both_columns(tmp_path):
    table = create(tmp_path, ROWS[:1])
    table.create_index("column_stats")
    older = set((tmp_path / ".hoodie/metadata/column_stats").iterdir())
    table.alter(RenameColumn("b", "x"), RenameColumn("c", "b"), RenameColumn("x", "c"))
    assert table.verify().ok
    for file in older:
        file.unlink()
    records = [
        stats for found in stats_records(tmp_path, "column_stats").values() for stats in found
    ]
    bounds = {r["columnName"]: (r["minValue"][1], r["maxValue"][1]) for r in records}
    assert bounds == {"b": (10, 90), "c": (10, 90)}


def test_a_column_that_an_index_or_a_property_names_stays(tmp_path):
    table = create(tmp_path, options={"hoodie.clustering.plan.strategy.sort.columns": "c"})
    table.create_index("secondary_index", "b")
    with pytest.raises(parka.InvalidArgumentError, match=r"index drop .* secondary_index_b"):
        table.alter(RenameColumn("b", "x"))
    with pytest.raises(parka.InvalidArgumentError, match="secondary index cannot hold"):
        table.alter(RetypeColumn("b", CENTS))
    with pytest.raises(parka.InvalidArgumentError, match=r"sort\.columns"):
        table.alter(DropColumn("c"))
    table.alter(RetypeColumn("b", pa.float64()))
    assert column(table, "id", filter="b = 12") == [2]
    assert table.verify().ok


def test_the_history_outlasts_archival_and_changes_of_version(table, tmp_path):
    table.alter(*REUSE)
    for ts in range(2, 10):
        table.upsert([{"id": 0, "ts": ts, "part": "p0", "c": 10}])
    if table.info().type == "mor":
        table.compact()
    table.clean(keep_commits=1)
    table.archive(keep_commits=2)
    table.upsert([{"id": 0, "ts": 10, "part": "p0", "c": 10}])
    assert "alter_schema" not in [entry.operation for entry in table.timeline()]
    assert len(history_files(tmp_path)) <= len(table.timeline()) + 1
    assert history_files(tmp_path)[-1].read_text().startswith('{"schemas":[{')
    for change, version in [(table.upgrade, 9), (table.downgrade, 6), (table.upgrade, 8)]:
        change(version)
        assert column(parka.Table(tmp_path), "c") == B


def test_an_archived_history_counts_only_if_its_commit_completed(table, tmp_path):
    commit = table.alter(*REUSE)
    [file] = history_files(tmp_path)
    text = file.read_text()
    for ts in range(2, 8):
        table.upsert([{"id": 0, "ts": ts, "part": "p0", "c": 10}])
    if table.info().type == "mor":
        table.compact()
    table.clean(keep_commits=1)
    table.archive(keep_commits=2)
    assert commit.instant not in [entry.instant for entry in table.timeline()]
    for later in history_files(tmp_path)[1:]:
        later.unlink()
    assert column(parka.Table(tmp_path), "c") == B

    file.unlink()
    file.with_name("20200101000000000.schemacommit").write_text(text)
    with pytest.raises(parka.CorruptError, match="lacks the history"):
        parka.Table(tmp_path).scan()


def test_a_restore_brings_the_old_columns_back(table, tmp_path):
    savepoint = table.savepoint()
    table.alter(*REUSE)
    table.upsert([{"id": 0, "ts": 2, "part": "p0", "c": 0}])
    table.restore(savepoint)
    table.upsert([ROWS[0]])
    assert table.scan().to_arrow().sort_by("id").to_pylist() == ROWS
    assert history_files(tmp_path) == []
    assert table.verify().ok


def test_a_lost_or_damaged_history_is_an_error_and_not_a_wrong_answer(table, tmp_path):
    table.alter(RenameColumn("c", "x"))
    table.alter(RenameColumn("b", "c"))
    older, newer = history_files(tmp_path)
    for text in ["", '{"schemas":[]}', newer.read_text().replace('"id":8', '"id":"8"')]:
        newer.write_text(text)
        with pytest.raises(parka.CorruptError, match=newer.name):
            parka.Table(tmp_path).scan()
    for file in [newer, older]:
        file.unlink()
        with pytest.raises(parka.CorruptError, match="lacks the history"):
            parka.Table(tmp_path).scan()


def test_other_engines_are_not_promised_a_table_that_needs_ids(tmp_path):
    def access():
        return {engine.engine: engine.access for engine in table.health().engines}

    table = create(tmp_path, table_version=6)
    table.alter(AddColumn("d", pa.int64()))
    assert access()["Athena"] == "full"
    table.alter(*REUSE)
    assert (access()["Athena"], access()["Spark with Hudi 1.0"]) == ("none", "full")


def interrupted_by(rival, rows):
    """`rows` as a stream. At its end, when the write has opened the table, `rival` runs."""
    data = pa.Table.from_pylist(rows)

    def batches():
        yield from data.to_batches()
        rival()

    return pa.RecordBatchReader.from_batches(data.schema, batches())


def test_a_write_that_a_rename_overtakes_fails_and_changes_nothing(table):
    with pytest.raises(parka.ConflictError, match="dropped or renamed during this write"):
        table.upsert(interrupted_by(lambda: table.alter(*REUSE), [{**ROWS[0], "b": 0}]))
    assert table.schema.names == ["id", "ts", "part", "c"]
    assert column(table, "c") == B


def test_a_write_that_is_overtaken_does_not_copy_a_dropped_column(table):
    def rival():
        table.alter(DropColumn("c"), AddColumn("c", pa.int64()))

    table.upsert(interrupted_by(rival, [{**ROWS[0], "c": 1}]))
    assert column(table, "c") == [1, None, None, None]


def test_a_write_gets_nulls_in_a_column_that_is_added_meanwhile(table):
    def rival():
        table.alter(AddColumn("d", pa.int64(), first=True), RetypeColumn("b", pa.float64()))

    table.upsert(interrupted_by(rival, [{**ROWS[0], "b": 0}]))
    assert (column(table, "b"), column(table, "d")) == ([0, 11, 12, 13], [None] * 4)


def test_a_change_waits_for_a_load_that_is_writing_files(table):
    def rival():
        with pytest.raises(parka.ConflictError):
            table.alter(*REUSE, options={"hoodie.write.lock.wait_time_ms": 50})

    load = [{**ROWS[0], "id": i} for i in range(100, 100_000)]
    assert table.bulk_insert(interrupted_by(rival, load)).inserted == len(load)
    table.alter(*REUSE)
    assert column(table, "c", filter="id = 100") == [10]


def test_a_renamed_table_stays_in_its_folder(tmp_path):
    schema = pa.Table.from_pylist(ROWS).schema
    table = parka.Table.create(tmp_path, schema, key="id", options={"hoodie.table.name": "old"})
    table.rename("rides")
    table.upsert(ROWS, options={"parka.threads": 1})
    assert parka.Table(tmp_path).info().name == table.properties()["hoodie.table.name"] == "rides"
    assert column(pickle.loads(pickle.dumps(table)), "b") == B
    with pytest.raises(parka.InvalidArgumentError, match="name of a table"):
        table.rename("")


def test_stored_options_take_effect_and_labels_come_back(tmp_path):
    def codec():
        table.overwrite(ROWS)
        footer = pq.read_metadata(tmp_path / table.files()[0].path)
        return footer.row_group(0).column(5).compression

    option = "hoodie.parquet.compression.codec"
    schema = pa.Table.from_pylist(ROWS).schema
    table = parka.Table.create(tmp_path, schema, key="id", options={option: "gzip"})
    labels = {"owner": " Ana ✓\n", "type": "a=b"}
    table.set_properties({option: "snappy", "hoodie.cleaner.commits.retained": 3, **labels})
    shown = parka.Table(tmp_path).properties()
    assert (
        shown.items() >= {option: "snappy", "hoodie.clean.commits.retained": "3", **labels}.items()
    )
    assert codec() == "SNAPPY"
    table.set_properties(table.properties())
    table.set_properties(unset=[option, "owner", "hoodie.cleaner.commits.retained", "absent"])
    assert shown.keys() - table.properties().keys() == {
        option,
        "owner",
        "hoodie.clean.commits.retained",
    }
    assert codec() == "ZSTD"


def test_properties_switch_indexes(table):
    option = "hoodie.metadata.record.index.enable"
    for is_on in [True, False]:
        table.set_properties({option: is_on})
        assert ("record_index" in [index.name for index in table.indexes()]) == is_on
    table.insert([ROWS[0]])
    with pytest.raises(parka.Error, match="record"):
        table.set_properties({"hoodie.index.type": "RECORD_INDEX"})
    assert table.properties()["hoodie.index.type"] == "SIMPLE"
    assert table.upsert([ROWS[2]]).updated == 1


@pytest.mark.parametrize(
    ("values", "unset", "message"),
    [
        ({"hoodie.datasource.write.recordkey.field": "b"}, [], "key is 'id'"),
        ({"hoodie.table.type": "MERGE_ON_READ"}, [], "fixed"),
        ({"hoodie.table.version": 8}, [], "upgrade or a downgrade"),
        ({"hoodie.table.name": "other"}, [], "renaming"),
        ({"hoodie.database.name": "db"}, [], "fixed"),
        ({"hoodie.index.type": "BUCKET"}, [], "buckets decide"),
        ({"hoodie.payload.delete.field": "b"}, [], "fixed"),
        ({"hoodie.write.concurrency.mode": "NON_BLOCKING_CONCURRENCY_CONTROL"}, [], "non-blocking"),
        ({"hoodie.clean.commits.retained": "many"}, [], "whole number"),
        ({"hoodie.nonsense": 1}, [], "unknown"),
        ({"fs.s3a.secret.key": "hush"}, [], "may be a secret"),
        ({"spark.hadoop.fs.s3a.secret.key": "hush"}, [], "may be a secret"),
        ({"owner": "a"}, ["owner"], "both set and unset"),
        ({}, ["hoodie.table.recordkey.fields"], "fixed"),
    ],
)
def test_a_bad_property_is_refused_with_all_the_others(tmp_path, values, unset, message):
    table = create(tmp_path)
    before = table.properties()
    with pytest.raises(parka.InvalidArgumentError, match=message) as refusal:
        table.set_properties({"label": "x", **values}, unset=unset)
    assert "hush" not in str(refusal.value)
    assert table.properties() == before


@pytest.mark.parametrize("value", [True, False])
def test_hudis_switch_for_schema_on_read_makes_no_difference(tmp_path, value):
    create(tmp_path).alter(*REUSE)
    assert column(parka.Table(tmp_path, {"hoodie.schema.on.read.enable": value}), "c") == B


def test_the_command_applies_its_changes_as_one_commit(parka_cli, tmp_path):
    def alter(*words):
        result = parka_cli("alter", tmp_path, *words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    table = create(tmp_path)
    commit = alter(
        *("drop", "c", "rename", "b", "c", "retype", "c", "DECIMAL(10, 2)", "required", "c"),
        *("add", "s", "struct<a:int, `b` array<map<string,bigint>>>", "after", "id"),
        *("move", "s.b", "first", "comment", "c", "was b", "--json"),
    )
    assert [entry.instant for entry in table.timeline()[1:]] == [json.loads(commit)["instant"]]
    inner = pa.struct([("b", pa.list_(pa.map_(pa.string(), pa.int64()))), ("a", pa.int32())])
    assert table.schema.field(1) == pa.field("s", inner)
    assert table.schema.field("c") == pa.field("c", pa.decimal128(10, 2), nullable=False)
    assert column(table, "c") == B
    assert "was b" in parka_cli("schema", tmp_path).stdout
    assert json.loads(parka_cli("schema", tmp_path, "--json").stdout)[-1]["comment"] == "was b"
    assert alter("nullable", "id").startswith("Nothing to commit")

    alter("set", "owner=a=b", "set", "team=x")
    alter("unset", "team")
    assert json.loads(alter("rename-table", "rides", "--json"))["hoodie.table.name"] == "rides"
    assert "\nowner=a=b\n" in alter("properties")
    assert "team" not in table.properties()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "missing CHANGE"),
        ("renam b x", 2, "did you mean rename?"),
        ("rename b", 2, "missing NAME after rename"),
        ("move b", 2, "`first` or `after COLUMN`"),
        ("add d bigint after", 2, "missing COLUMN after after"),
        ("add d varchar2", 2, "'varchar2' is unknown"),
        ("add d decimal(39,2)", 2, "1 to 38 digits"),
        ("add d array<int", 2, "expected '>'"),
        ("add d map<int>", 2, "a map two"),
        ("add d " + "array<" * 100, 2, "nested too deeply"),
        ("set owner", 2, "NAME=VALUE"),
        ("drop b set a=b", 2, "a command of their own"),
        ("add d map<int,int>", 1, "keys of Hudi's maps are strings"),
        ("drop id", 1, "part of the table's key"),
    ],
)
def test_the_command_says_what_is_wrong(parka_cli, tmp_path, line, status, message):
    create(tmp_path)
    result = parka_cli("alter", tmp_path, *line.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
