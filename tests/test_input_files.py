"""Users' files, written with the `parka` command and read back."""

import bz2
import datetime as dt
import gzip
import io
import json
import os
import threading
from decimal import Decimal

import fastavro
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

UTC = dt.UTC
ROWS = [{"id": 1, "name": "Zoë", "fare": 1.5}, {"id": 2, "name": None, "fare": 1234.25}]
CSV = "id,name,fare\n1,Zoë,1.5\n2,,1234.25\n"


def encode(write, rows=ROWS, **options):
    sink = io.BytesIO()
    write(pa.table(rows) if isinstance(rows, dict) else pa.Table.from_pylist(rows), sink, **options)
    return sink.getvalue()


def write_arrow_stream(rows, sink):
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)


def write_avro(rows, sink):
    types = {"id": "long", "name": ["null", "string"], "fare": "double"}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    fastavro.writer(sink, {"type": "record", "name": "row", "fields": fields}, rows.to_pylist())


FORMATS = {
    "parquet": encode(pq.write_table),
    "orc": encode(pyarrow.orc.write_table),
    "avro": encode(write_avro),
    "arrow": encode(pyarrow.feather.write_feather),
    "arrows": encode(write_arrow_stream),
    "csv": CSV.encode(),
    "tsv": CSV.replace(",", "\t").encode(),
    "json": json.dumps(ROWS, indent=2).encode(),
    "jsonl": "".join(json.dumps(row) + "\n" for row in ROWS).encode(),
}


class Workspace:
    def __init__(self, cli, folder):
        self.cli = cli
        self.folder = folder
        self.table = str(folder / "table")

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    def upsert(self, *args, stdin=None):
        result = self.cli("upsert", self.table, *args, "--key", "id", stdin=stdin)
        assert result.returncode == 0, result.stderr
        return result.stderr

    def refused(self, *args):
        result = self.cli("upsert", self.table, *args, "--key", "id")
        assert result.returncode == 1, result.stderr
        return result.stderr

    def export(self, kind):
        path = str(self.folder / f"export.{kind}")
        result = self.cli("read", self.table, "--format", kind, "--output", path)
        assert result.returncode == 0, result.stderr
        return path

    def rows(self):
        rows = pa.ipc.open_file(self.export("arrow")).read_all().to_pylist()
        return sorted(rows, key=lambda row: row["id"])


@pytest.fixture
def work(parka_cli, tmp_path):
    return Workspace(parka_cli, tmp_path)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("way", ["file", "gzip", "stdin"])
def test_every_format_gives_the_same_rows(work, kind, way):
    if way == "stdin":
        work.upsert("-", stdin=FORMATS[kind])
    elif way == "gzip":
        work.upsert(work.file(f"rows.{kind}.gz", gzip.compress(FORMATS[kind])))
    else:
        work.upsert(work.file(f"rows.{kind}", FORMATS[kind]))
    assert work.rows() == ROWS


@pytest.mark.parametrize("compress", [bz2.compress, lambda b: pa.compress(b, "zstd", asbytes=True)])
def test_a_named_pipe_may_be_compressed(work, compress):
    pipe = work.folder / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[compress(FORMATS["csv"])], daemon=True).start()
    work.upsert(str(pipe))
    assert work.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CSV.replace("\n", "\r\n").encode("utf-16"), []),
        (CSV.encode("cp850"), ["--encoding", "cp850"]),
        (CSV.replace(",", "^").encode(), ["--delimiter", "^"]),
        ("Fares;;\r\n\r\nid;name;fare\r\n1;Zoë;1,5\r\n;;\r\n2;;1.234,25\r\n".encode("cp1252"), []),
    ],
)
def test_spreadsheet_exports(work, content, flags):
    work.upsert(work.file("rows.csv", content), *flags)
    assert work.rows() == ROWS


@pytest.mark.parametrize("kind", ["parquet", "orc", "avro", "arrow", "json", "csv.gz"])
def test_a_cut_file_is_refused_by_name(work, kind):
    whole = FORMATS.get(kind) or gzip.compress(FORMATS["csv"])
    assert f"cut.{kind}" in work.refused(work.file(f"cut.{kind}", whole[:-20]))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["id,ts,day", "2,1,", "3,1,01/02/2024"], "bad.csv, line 3, column 'day': '01/02/2024'"),
        (["id,ts,day", "2,1,", "", "3,soon,"], "bad.csv, line 4, column 'ts': 'soon'"),
        (["Title", "id,ts,day,note", '2,1,,"a', 'b"', ",1,,"], "bad.csv, line 5"),
        (["id,ts,day", "2,1,", "3,,"], "bad.csv, line 3"),
        (["key,ts,day", "2,1,"], "key column 'id' is missing; the columns are 'key', 'ts', 'day'"),
        (["id,ts", "2,1"], "hoodie.write.set.null.for.missing.columns=true"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_committed(work, lines, message):
    work.upsert(work.file("first.csv", "id,ts,day\n1,1,2024-01-01\n"), "--ordering", "ts")
    assert message in work.refused(work.file("bad.csv", "\n".join(lines)))
    assert work.rows() == [{"id": 1, "ts": 1, "day": dt.date(2024, 1, 1)}]


def test_flags_settle_ambiguous_values(work):
    path = work.file("rows.csv", "ID;Sold on;total\n007;01/02/2024;1.234\n")
    assert "--date-order" in work.refused(path)
    assert "--decimal-mark" in work.refused(path, "--date-order", "dmy")
    assert "'Sold_on'" in work.upsert(path, "--date-order", "dmy", "--decimal-mark", ",")
    rows = pq.read_table(work.export("parquet")).to_pylist()
    assert rows == [{"ID": "007", "Sold_on": dt.date(2024, 2, 1), "total": 1234}]


def test_a_partitioned_folder_of_files_that_differ(work):
    small = {"id": pa.array([1], pa.int16()), "tags": [[]], "n": [1]}
    large = {"N": [2.5], "id": [2], "tags": [["a"]]}
    work.file("in/year=2023/part-0", encode(pq.write_table, small))
    work.file("in/year=2024/part-0", encode(pq.write_table, large))
    work.file("in/_SUCCESS", "")
    work.upsert(str(work.folder / "in"), "--partition-by", "year")
    assert work.rows() == [
        {"id": 1, "tags": [], "n": 1.0, "year": 2023},
        {"id": 2, "tags": ["a"], "n": 2.5, "year": 2024},
    ]
    assert "parka read" in work.refused(work.table)


def test_a_struct_field_that_one_file_lacks_is_missing(work):
    whole = work.file("whole.parquet", encode(pq.write_table, [{"id": 1, "s": [{"a": 1, "b": 2}]}]))
    part = work.file("part.parquet", encode(pq.write_table, [{"id": 2, "s": [{"a": 1}]}]))
    work.upsert(whole)
    assert "part.parquet: the table's column 's.b' is missing" in work.refused(whole, part)
    work.upsert(whole, part, "-o", "hoodie.write.set.null.for.missing.columns=true")
    assert work.rows()[1] == {"id": 2, "s": [{"a": 1, "b": None}]}


def test_int96_keeps_far_years_and_refuses_nanoseconds(work):
    end = dt.datetime(9999, 12, 31, 23, 59, 59, 999999, UTC)
    as_int96 = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    rows = [{"id": 1, "at": end, "all": [end, None]}]
    work.upsert(work.file("far.parquet", encode(pq.write_table, rows, **as_int96)))
    assert work.rows() == rows
    fine = {"id": [1], "at": pa.array([1], pa.timestamp("ns")), "all": [None]}
    path = work.file("fine.parquet", encode(pq.write_table, fine, **as_int96))
    assert "column 'at'" in work.refused(path)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "arrow"])
def test_what_parka_prints_can_be_written_back(work, kind):
    point = pa.struct([("at", pa.timestamp("us")), ("raw", pa.binary()), ("x", pa.float64())])
    columns = {
        "id": [1, 2, 3],
        "text": ['a, "b"\r\nc', "", None],
        "padded": [" x ", "NULL", " "],
        "raw": [b"\x00\xff", b"", None],
        "single": pa.array([0.1, 3.4e38, 123456789012.0], pa.float32()),
        "double": [1.234, float("-inf"), 1.2345678901234567e20],
        "price": pa.array([Decimal("1.234"), Decimal("-0.001"), None], pa.decimal128(30, 3)),
        "tiny": pa.array([Decimal("1e-20"), Decimal(0), None], pa.decimal128(38, 20)),
        "flag": [True, False, None],
        "day": [dt.date(1, 1, 1), dt.date(9999, 12, 31), None],
        "clock": [dt.time(1, 2, 3, 4), dt.time(), None],
        "at": [dt.datetime(1969, 12, 31, 23, 59, 59, 5, UTC), None, None],
        "list": [["a", None, ""], [], None],
        "map": pa.array([[("k 1", 1)], [], None], pa.map_(pa.string(), pa.int64())),
        "point": pa.array(
            [(dt.datetime(2024, 1, 1), b"\x01", float("inf")), (None,) * 3, None], point
        ),
    }
    work.upsert(work.file("rows.parquet", encode(pq.write_table, columns)))
    result = work.cli("overwrite", work.table, work.export(kind))
    assert result.returncode == 0, result.stderr
    assert work.rows() == pa.table(columns).to_pylist()


def test_keys_to_delete_may_come_with_unreadable_columns(work):
    work.upsert(work.file("rows.csv", CSV))
    result = work.cli("delete", work.table, work.file("keys.csv", "fare,ID\nunknown,2\n"))
    assert result.returncode == 0, result.stderr
    assert work.rows() == ROWS[:1]


@pytest.mark.parametrize(
    ("values", "flags", "stored"),
    [
        (["192.168.100.200", "10.100.100.100"], [], ["192.168.100.200", "10.100.100.100"]),
        (["1.234.567", "12.000"], [], ["1.234.567", "12.000"]),
        (['"1,2"', '"3,4"'], [], ["1,2", "3,4"]),
        (['"1,2"', '"3,4"'], ["--decimal-mark", ","], [1.2, 3.4]),
        (['"1,2"', '"3,05"'], [], [1.2, 3.05]),
        (['"1,2"', '"1.234,5"'], [], [1.2, 1234.5]),
    ],
)
def test_addresses_and_lists_are_not_taken_for_numbers(work, values, flags, stored):
    work.upsert(work.file("a.csv", f"id,v\n1,{values[0]}\n2,{values[1]}\n"), *flags)
    assert [row["v"] for row in work.rows()] == stored


def test_addresses_stay_text_where_commas_are_decimal(work):
    work.upsert(work.file("a.csv", "id;v;x\n1;192.168.100.200;1,5\n2;10.100.100.100;2\n"))
    assert work.rows()[1] == {"id": 2, "v": "10.100.100.100", "x": 2.0}


def test_names_outside_ascii_stay_apart(work):
    path = work.file("a.csv", "id,名前,住所,😀,a\u00a0b\n1,a,b,c,d\n")
    work.upsert(path, "--partition-by", "住所")
    work.upsert(work.file("b.csv", "id,住所,_u540d_u524d,😀,a b\n1,b,x,c,d\n"))
    assert work.rows() == [
        {"id": 1, "_u540d_u524d": "x", "_u4f4f_u6240": "b", "_u0001f600": "c", "a_b": "d"}
    ]
    other = work.file("c.csv", "id,年齢,住所,😀,a b\n1,9,b,c,d\n")
    assert "'_u540d_u524d' is missing" in work.refused(other)


@pytest.mark.parametrize("key", ["007", "-07", "+7", "7e0"])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_a_code_is_not_taken_for_an_integer_key(work, kind, key):
    work.upsert(work.file("a.csv", "id,v\n7,1\n0,2\n"))
    row = {"id": key, "v": 3}
    content = {
        "csv": f"id,v\n{key},3\n",
        "jsonl": json.dumps(row),
        "parquet": encode(pq.write_table, [row]),
    }
    assert "whose key column is text" in work.refused(work.file(f"b.{kind}", content[kind]))
    work.upsert(work.file("c.csv", "id,v\n0,007\n"))
    assert work.rows() == [{"id": 0, "v": 7}, {"id": 7, "v": 1}]


def test_a_saved_index_is_skipped_and_a_new_column_is_noted(work):
    work.upsert(work.file("a.csv", "id\n1\n"))
    rows = {"id": [1], "tip": [2], "__index_level_0__": [5]}
    notes = work.upsert(work.file("b.parquet", encode(pq.write_table, rows)))
    assert "column 'tip' (int64) is added to the table" in notes
    assert work.rows() == [{"id": 1, "tip": 2}]


def test_saved_periods_are_refused(work):
    frame = pd.DataFrame({"id": [1], "month": [pd.Period("2024-01", "M")]})
    assert "'month' holds pandas periods" in work.refused(work.file("a.pq", frame.to_parquet()))


def test_an_ordering_column_of_text_is_noted(work):
    path = work.file("a.csv", "id,o\n1,2024-01-01 10:00:00+02:00\n1,2024-01-01 09:00:00\n")
    assert "ordering column 'o' will hold text" in work.upsert(path, "--ordering", "o")
