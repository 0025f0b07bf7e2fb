"""Damage and refusals."""

import os
import struct
import zipfile
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parka


def rows(ids, ts=1):
    return pa.table({"id": list(ids), "ts": [ts] * len(ids), "part": ["a"] * len(ids)})


def create(path, **spec):
    parka.write(path, rows([1, 2]), key="id", ordering="ts", partition_by="part", **spec)
    return parka.Table(path)


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def set_property(path, line):
    with (path / ".hoodie" / "hoodie.properties").open("a") as properties:
        properties.write(line + "\n")


def unzip(samples, name, folder):
    with zipfile.ZipFile(samples / "tables" / f"{name}.zip") as archive:
        archive.extractall(folder)
    return min(folder.rglob(".hoodie"), key=lambda path: len(path.parts)).parent


DAMAGE = {
    "cut": lambda content: content[:-9],
    "emptied": lambda content: b"",
    "magic": lambda content: b"X" + content[1:],
    "length": lambda content: content[:13] + bytes([content[13] ^ 1]) + content[14:],
    "trailer": lambda content: content[:-1] + bytes([content[-1] ^ 1]),
    "instant": lambda content: content.replace(b"\0\0\0\x112", b"\0\0\0\x113", 1),
    "padded": lambda content: content + b"\0" * 40,
    "removed": None,
}


@pytest.mark.parametrize("table_version", [6, 9])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_committed_log_is_an_error(tmp_path, table_version, damage):
    table = create(tmp_path, type="mor", table_version=table_version)
    table.upsert(rows([1], ts=2))
    table.upsert(rows([2], ts=2))
    log = tmp_path / table.files()[1].path
    if DAMAGE[damage]:
        log.write_bytes(DAMAGE[damage](log.read_bytes()))
    else:
        log.unlink()
    for call in [lambda: table.scan().to_arrow(), lambda: table.upsert(rows([1], ts=3))]:
        with pytest.raises(parka.CorruptError, match=log.name):
            call()


def test_a_missing_base_file_is_not_answered_from_an_older_one(tmp_path):
    table = create(tmp_path)
    table.upsert(rows([1], ts=2))
    newest = tmp_path / table.files()[0].path
    newest.unlink()
    with pytest.raises(parka.CorruptError, match=newest.name):
        table.scan().to_arrow()


def long_base_file(path):
    parka.write(path, rows(range(0, 60_000, 2)), key="id", ordering="ts")
    return next(path.glob("*.parquet"))


def check_key_is_found(path, key):
    table = parka.Table(path)
    assert table.get(key).to_arrow()["id"].to_pylist() == [key]
    assert table.upsert(rows([key], ts=2)).updated == 1


@pytest.mark.parametrize("find", [bytes.index, bytes.rindex])
def test_a_flipped_bit_in_the_bounds_of_a_page_hides_no_key(tmp_path, find):
    file = long_base_file(tmp_path)
    content = file.read_bytes()
    header = pq.read_metadata(file).row_group(0).column(5).data_page_offset
    at = 1 + find(content, struct.pack("<q", 16_382), header, header + 90)
    file.write_bytes(content[:at] + bytes([content[at] ^ 0x20]) + content[at + 1 :])
    check_key_is_found(tmp_path, 16_000)


def test_an_empty_row_group_is_no_damage(tmp_path):
    file = long_base_file(tmp_path)
    stored = pq.read_table(file)
    with pq.ParquetWriter(file, stored.schema) as writer:
        for part in [stored.slice(0, 100), stored.slice(0, 0), stored.slice(100)]:
            writer.write_table(part)
    check_key_is_found(tmp_path, 16_000)


def test_a_flipped_bit_in_a_page_is_an_error_and_an_overwrite_mends_it(tmp_path):
    text = os.urandom(200).hex()
    options = {"hoodie.parquet.compression.codec": "none"}
    data = pa.table({"id": [1, 2, 3], "text": ["0", text, "z"]})
    parka.write(tmp_path, data, key="id", options=options)
    table = parka.Table(tmp_path)
    base = tmp_path / table.files()[0].path
    base.write_bytes(base.read_bytes().replace(text.encode(), b"g" + text[1:].encode()))
    with pytest.raises(parka.CorruptError, match=base.name):
        table.scan().to_arrow()
    table.overwrite(data)
    assert table.scan().to_arrow() == data


@pytest.mark.parametrize(
    ("line", "named", "readable"),
    [
        ("hoodie.table.version=10", "version 10", False),
        ("hoodie.table.base.file.format=HFILE", "HFILE", False),
        ("hoodie.bootstrap.base.path=/elsewhere", "bootstrap", False),
        ("hoodie.table.partial.update.mode=IGNORE_DEFAULTS", "IGNORE_DEFAULTS", True),
        ("hoodie.table.keygenerator.class=com.example.Keys", "com.example.Keys", True),
        ("hoodie.table.metadata.partitions=files,expr_index_hour", "expr_index_hour", True),
    ],
)
def test_an_unsupported_feature_is_refused_by_name(tmp_path, line, named, readable):
    table = create(tmp_path)
    set_property(tmp_path, line)
    before = everything_in(tmp_path)
    with pytest.raises(parka.UnsupportedError, match=named):
        table.upsert(rows([1], ts=2))
    assert everything_in(tmp_path) == before
    if readable:
        assert table.scan().to_arrow().num_rows == 2
        assert named in table.info().write_refusal
    else:
        with pytest.raises(parka.UnsupportedError, match=named):
            table.scan()


def test_the_metadata_table_is_dropped_only_by_a_write_that_asks_and_commits(tmp_path, caplog):
    create(tmp_path)
    table = parka.Table(tmp_path, {"hoodie.metadata.enable": False})
    checksum = tmp_path / ".hoodie" / ".hoodie.properties.crc"
    checksum.write_bytes(b"stale")
    assert table.upsert(rows([1], ts=0)).instant is None
    assert (tmp_path / ".hoodie" / "metadata").exists()
    table.upsert(rows([1], ts=2))
    assert "dropped files, column_stats from the metadata table" in caplog.text
    assert table.info().properties["hoodie.table.metadata.partitions"] == ""
    assert not (tmp_path / ".hoodie" / "metadata").exists()
    assert not checksum.exists()


def test_a_write_keeps_to_the_local_zone_of_a_copied_table(samples, tmp_path):
    path = unzip(samples, "cow_v9_txns_simple_nometa", tmp_path)
    table = parka.Table(path)
    instant = table.upsert(table.scan(limit=1).to_arrow()).instant
    written = datetime.strptime(instant[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    assert abs(datetime.now(UTC) - timedelta(hours=6) - written) < timedelta(minutes=10)


def test_a_local_zone_that_nothing_shows_is_refused_until_given(tmp_path):
    table = create(tmp_path, options={"hoodie.table.timeline.timezone": "LOCAL"})
    for file in (tmp_path / ".hoodie" / "timeline").iterdir():
        os.utime(file, (0, 0))
    with pytest.raises(parka.UnsupportedError, match=r"parka\.timeline\.zone"):
        table.upsert(rows([3]))
    assert table.upsert(rows([3]), options={"parka.timeline.zone": "LOCAL"}).inserted == 1


def test_a_failed_first_write_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / ".keep").write_text("mine")
    data = pa.concat_tables([rows(range(500)), rows([None]).cast(rows([1]).schema)])
    with pytest.raises(parka.InvalidInputError, match="row 501"):
        parka.write(
            tmp_path,
            data,
            op="bulk_insert",
            key="id",
            partition_by="part",
            options={"parka.row.group.rows": 10, "parka.threads": 1},
        )
    assert [path.name for path in tmp_path.iterdir()] == [".keep"]


def test_a_table_is_not_created_among_other_files_or_without_columns(tmp_path):
    with pytest.raises(parka.Error, match="no columns"):
        parka.Table.create(tmp_path, pa.schema([]))
    (tmp_path / "report.txt").write_text("mine")
    with pytest.raises(parka.InvalidArgumentError, match=r"report\.txt"):
        create(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.txt"]


@pytest.mark.parametrize("value", ["a/b", "a b:c", "%2F", "é", "", None, "x=y", "../up"])
def test_any_partition_value_comes_back_and_stays_inside(tmp_path, value):
    data = pa.table({"id": [1], "part": pa.array([value], pa.string())})
    for _ in range(2):
        parka.write(tmp_path / "t", data, key="id", partition_by="part")
    assert parka.Table(tmp_path / "t").scan().to_arrow() == data
    assert [path.name for path in tmp_path.iterdir()] == ["t"]


def test_options_stay_with_the_table_and_must_agree_with_it(tmp_path, caplog):
    options = {
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.precombine.field": "ts",
        "hoodie.datasource.write.table.type": "MERGE_ON_READ",
        "hoodie.logfile.data.block.format": "parquet",
        "hoodie.upsert.shuffle.parallelism": 2,
    }
    parka.write(tmp_path, rows([1]), options=options)
    assert "hoodie.upsert.shuffle.parallelism" in caplog.text
    table = parka.Table(tmp_path)
    table.upsert(rows([1], ts=2))
    assert b"PAR1" in (tmp_path / table.files()[1].path).read_bytes()
    for wrong, error in [
        ({"hoodie.table.ordering.fields": "id"}, parka.InvalidArgumentError),
        ({"hoodie.record.merge.mode": "COMMIT_TIME_ORDERING"}, parka.InvalidArgumentError),
        ({"hoodie.no.such.option": 1}, parka.InvalidArgumentError),
        ({"parka.memory": "lots"}, parka.InvalidArgumentError),
        ({"hoodie.index.type": "HBASE"}, parka.UnsupportedError),
    ]:
        with pytest.raises(error):
            table.upsert(rows([1], ts=3), options=wrong)


@pytest.mark.parametrize(
    ("kind", "stored", "typed"),
    [
        (pa.timestamp("us", "UTC"), 1_704_067_200_000_000, "2024-01-01T00:00:00Z"),
        (pa.timestamp("us", "UTC"), 1_704_067_200_000_000, "1704067200000000"),
        (pa.decimal128(9, 2), 15, "15"),
        (pa.int32(), 7, "007"),
    ],
)
def test_get_takes_a_key_as_people_type_it(parka_cli, tmp_path, kind, stored, typed):
    parka.write(tmp_path, pa.table({"k": pa.array([stored], kind), "v": ["hit"]}), key="k")
    assert parka_cli("get", tmp_path, typed, "--columns", "v").stdout.split() == ["v", "hit"]


@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: [{"n": v}]], ids=["flat", "nested"])
def test_a_column_is_not_widened_if_a_stored_value_would_change(tmp_path, wrap):
    parka.write(tmp_path, [{"id": 1, "v": wrap(2**53 + 1)}], key="id")
    table = parka.Table(tmp_path)
    fraction = pa.table({"id": [2], "v": [wrap(1.5)]})
    with pytest.raises(parka.InvalidInputError, match="9007199254740993"):
        table.upsert(fraction)
    table.upsert([{"id": 1, "v": wrap(2**53)}])
    table.upsert(fraction)
    assert table.scan().to_arrow()["v"].to_pylist() == [wrap(2**53), wrap(1.5)]


@pytest.mark.parametrize("live", [[], [{"id": 3, "part": "b", "_hoodie_is_deleted": False}]])
def test_a_partition_overwritten_with_only_marked_deletes_is_emptied(tmp_path, live):
    parka.write(tmp_path, {"id": [1, 2], "part": ["a", "c"]}, key="id", partition_by="part")
    table = parka.Table(tmp_path)
    table.overwrite([{"id": 1, "part": "a", "_hoodie_is_deleted": True}, *live], partitions=True)
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == [2] + [3] * len(live)


def test_a_delete_marker_deletes_and_must_name_a_column(tmp_path):
    table = create(tmp_path)
    marker = {"spark.hoodie.payload.delete.field": "ts", "hoodie.payload.delete.marker": "9"}
    with pytest.raises(parka.InvalidInputError, match="'tss'"):
        table.upsert(rows([1], ts=9), options=marker | {"spark.hoodie.payload.delete.field": "tss"})
    assert table.upsert(rows([1], ts=9), options=marker).deleted == 1
    assert table.scan().to_arrow()["id"].to_pylist() == [2]
