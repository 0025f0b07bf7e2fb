"""A worker's share of a Parquet file."""

import itertools
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parka
from parka.distributed import ParquetRange, read_parquet_range

ROWS = pa.table({"id": range(500), "note": [[f"n{i}"] * (i % 3) for i in range(500)]})


def whole(file):
    return ParquetRange(file, file.stat().st_size, 0, file.stat().st_size)


@pytest.mark.parametrize("seed", range(8))
def test_any_cut_gives_each_row_once_and_in_order(tmp_path, seed):
    rng, file = random.Random(seed), tmp_path / "rows.parquet"
    pq.write_table(ROWS, file, row_group_size=rng.randint(1, 200), use_dictionary=seed % 2 == 0)
    size = file.stat().st_size
    cuts = sorted([0, size, *(rng.randrange(size) for _ in range(rng.randint(1, 40)))])
    parts = [
        read_parquet_range(ParquetRange(file, size, start, end - start), ["note", "id"]).read_all()
        for start, end in itertools.pairwise(cuts)
    ]
    assert pa.concat_tables(parts).to_pylist() == ROWS.to_pylist()
    assert parts[0].schema.names == ["note", "id"]
    assert max(map(len, parts)) < len(ROWS)


def test_the_schema_has_the_footers_entries(tmp_path):
    pq.write_table(ROWS[:0].replace_schema_metadata({"by": "us"}), tmp_path / "rows")
    rows = read_parquet_range(whole(tmp_path / "rows"), "id")
    assert (rows.schema.metadata[b"by"], len(rows.read_all())) == (b"us", 0)


@pytest.mark.parametrize(
    ("name", "growth", "column", "message"),
    [
        ("rows", 0, "ID", "rows: it has no column 'ID'"),
        ("rows", 0, "n", "rows: it has several columns named 'n'"),
        ("rows", 1, "id", "rows: it has .* bytes and not .*; list the files again"),
        ("gone", 0, "id", "gone: no such file"),
    ],
)
def test_another_file_than_was_meant_is_refused(tmp_path, name, growth, column, message):
    pq.write_table(pa.table({"id": [1], "n": [2], "N": [3]}), tmp_path / "rows")
    size = (tmp_path / "rows").stat().st_size + growth
    with pytest.raises(parka.InvalidInputError, match=message):
        read_parquet_range(ParquetRange(tmp_path / name, size, 0, size), column)


@pytest.mark.parametrize(
    ("part", "columns", "message"),
    [
        ("rows", "id", "part must be a ParquetRange"),
        (ParquetRange("rows", None, 0, 1), "id", "file_size must be a whole number"),
        (ParquetRange("rows", 1, 0.0, 1), "id", "start must be a whole number"),
        (ParquetRange("rows", 1, 0, -1), "id", "length must be a whole number"),
        (ParquetRange("rows", 1, 0, 1), [], "needs columns"),
        (ParquetRange("rows", 1, 0, 1), ["id", "n", "id"], "'id' is asked for twice"),
    ],
)
def test_wrong_arguments_are_refused(part, columns, message):
    with pytest.raises(parka.InvalidArgumentError, match=message):
        read_parquet_range(part, columns)


@pytest.mark.parametrize("spelling", [str, Path.as_uri])
def test_a_path_is_literal_and_a_file_url_is_escaped(tmp_path, spelling):
    file = tmp_path / "a b%41?#" / "c d%41?#"
    file.parent.mkdir()
    pq.write_table(ROWS, file)
    part = ParquetRange(spelling(file), file.stat().st_size, 0, 2**70)
    assert len(read_parquet_range(part, "id").read_all()) == len(ROWS)


def test_int96_before_the_first_julian_day_is_refused(tmp_path):
    moments = pa.table({"at": pa.array([-2_500_000 * 86_400], pa.timestamp("s"))})
    pq.write_table(moments, tmp_path / "rows", use_deprecated_int96_timestamps=True)
    with pytest.raises(OSError, match="column 'at' has INT96 times before 4713 BC"):
        read_parquet_range(whole(tmp_path / "rows"), "at").read_all()


def test_a_password_in_the_url_is_not_repeated():
    with pytest.raises(parka.InvalidArgumentError) as refusal:
        read_parquet_range(ParquetRange("webhdfs://me:s3cr3t@127.0.0.1:1/rows", 1, 0, 1), "id")
    assert "s3cr3t" not in str(refusal.value)


def test_damage_gives_an_error_that_names_the_file_or_the_same_rows(tmp_path):
    rng, file = random.Random(1), tmp_path / "rows.parquet"
    pq.write_table(ROWS, file, row_group_size=100, write_page_checksum=True)
    clean, refusals = file.read_bytes(), 0
    for _ in range(300):
        damaged = bytearray(clean)
        damaged[
            rng.randrange(len(clean) - pq.read_metadata(pa.py_buffer(clean)).serialized_size)
        ] ^= 255
        file.write_bytes(damaged)
        try:
            rows = read_parquet_range(whole(file), ROWS.schema.names).read_all()
        except (parka.Error, OSError) as error:
            assert "rows.parquet" in str(error)
            refusals += 1
        else:
            assert rows.to_pylist() == ROWS.to_pylist()
    assert refusals > 100
