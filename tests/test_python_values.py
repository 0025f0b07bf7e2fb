"""Python's and pandas' values reach a table, and come back, unchanged."""

import datetime as dt
import io
import math
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import parka

NAN = math.nan
NOON = dt.datetime(2024, 1, 1, 12)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


def stored(path, column="v"):
    return parka.Table(path).scan().to_arrow().sort_by("id")[column].to_pylist()


@pytest.mark.parametrize("missing", [NAN, pd.NA, pd.NaT])
@pytest.mark.parametrize("value", [1, "a", True, NOON, Decimal("1.5"), [1], {"a": 1}])
def test_marks_of_missing_values_are_null(path, value, missing):
    parka.write(path, [{"id": 1, "My v": value}], key="id")
    schema = parka.Table(path).schema
    parka.write(path, [{"id": 2, "My v": missing}])
    parka.write(path, {"id": [3, 4], "my V": [missing, value]})
    assert stored(path, "My_v") == [value, None, None, value]
    assert parka.Table(path).schema == schema


def test_nan_is_a_value_only_where_floats_are(path):
    parka.write(path, [{"id": 1, "v": {"n": [1], "x": NAN}}], key="id")
    parka.write(path, [{"id": 1, "v": {"n": [NAN, 2], "x": NAN}}])
    [value] = stored(path)
    assert value["n"] == [None, 2]
    assert math.isnan(value["x"])


@pytest.mark.parametrize("form", [dict, lambda columns: pd.DataFrame(columns, dtype=object)])
@pytest.mark.parametrize("nest", [lambda v: v, lambda v: [v], lambda v: {"a": v}])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([NOON.date(), NOON], "mixes dates and naive datetimes"),
        ([NOON, pd.Timestamp("2024-01-01 00:00:00.123456789")], "finer than the microseconds"),
        ([None, dt.time(1, tzinfo=dt.UTC)], "has a zone"),
    ],
)
def test_times_are_never_cut_short(path, form, nest, values, cause):
    with pytest.raises(parka.InvalidInputError, match=f"column 'v'.*{cause}"):
        parka.write(path, form({"id": [1, 2], "v": [nest(v) for v in values]}), key="id")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"v": [pd.Period("2024-01", "M")]}),
        pl.DataFrame({"v": [1]}, schema={"v": pl.Int128}),
        pl.DataFrame({"v": [[1]]}, schema={"v": pl.List(pl.Int128)}),
    ],
)
def test_types_that_hudi_lacks_are_refused_by_column(path, frame):
    with pytest.raises(parka.InvalidInputError, match=r"column 'v'.*Hudi has no"):
        parka.write(path, frame)


@pytest.mark.parametrize("form", [dict, pd.DataFrame])
@pytest.mark.parametrize("nest", [lambda v: v, lambda v: [{"a": v}]])
def test_inferred_decimals_have_room_to_grow(path, form, nest):
    values = [nest(Decimal("9.99")), nest(Decimal("123456789.00"))]
    for key, value in enumerate(values):
        parka.write(path, form({"id": [key], "v": [value]}), key="id")
    assert stored(path) == values


def test_integers_with_nulls_survive_a_trip_through_pandas(path):
    big = 2**53 + 1
    rows = {"id": [1, 2], "v": [big, None], "l": [[big, None], None], "s": [{"a": big}, None]}
    parka.write(path, rows, key="id")
    table = parka.Table(path)
    frame = table.scan().to_pandas()
    assert [str(frame[name].dtype) for name in ["id", "v"]] == ["int64", "Int64"]
    for data in [frame, frame.to_dict("records")]:
        table.upsert(data)
        assert table.scan().to_arrow().sort_by("id").to_pydict() == rows


@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_values_beside_and_inside_maps_are_not_cut_to_fit(path, form):
    kind = pa.struct({"m": pa.map_(pa.string(), pa.date32())})
    table = parka.Table.create(path, {"id": pa.int64(), "v": kind}, key="id")
    with pytest.raises(parka.InvalidInputError, match="does not fit date"):
        table.upsert(form({"id": [1], "v": [{"m": {"a": NOON}}]}))
    table.upsert(form({"id": [1], "v": [{"m": {"a": NOON.date(), "b": NAN}, "new": 1}]}))
    table.upsert(table.scan().to_pandas())
    table.upsert(form({"id": [2], "v": [{"m": {}, "new": 2}]}))
    assert stored(path) == [{"m": [("a", NOON.date()), ("b", None)], "new": 1}, {"m": [], "new": 2}]


ROWS = {"id": [1, 2], "v": [5, None]}


@pytest.mark.parametrize(
    "data",
    [
        lambda: pd.read_csv(io.StringIO("id,v\n1,5\n2,\n"), chunksize=1),
        lambda: [pa.table(ROWS).slice(0, 1), pl.DataFrame({"v": [None], "id": [2.0]})],
        lambda: pyarrow.dataset.dataset(pa.table(ROWS)),
        lambda: pl.LazyFrame(ROWS),
    ],
)
def test_chunks_and_lazy_rows_are_accepted(path, data):
    parka.write(path, data(), key="id")
    assert stored(path) == ROWS["v"]


@pytest.mark.parametrize("second", [{"id": [1.5]}, {"id": ["007"]}, {"id": [2], "v": [1]}])
def test_a_chunk_unlike_the_first_is_refused(path, second):
    with pytest.raises(parka.InvalidInputError, match="chunk 2"):
        parka.write(path, [pa.table({"id": [1]}), pa.table(second)], key="id")


def test_a_code_is_not_taken_for_a_nested_key(path):
    parka.write(path, [{"s": {"id": 7, "n": 1}}], key="s.id")
    assert parka.write(path, [{"s": {"id": "7", "n": "007"}}]).updated == 1
    with pytest.raises(parka.InvalidInputError, match=r"column 's\.id': '007'"):
        parka.write(path, [{"s": {"id": "007", "n": 1}}])


def test_rows_are_deleted_by_bare_keys_through_get(path):
    parka.write(path, ROWS, key="id")
    table = parka.Table(path)
    assert table.delete(table.get([1])).deleted == 1


def test_a_message_gives_the_python_spelling_of_a_flag(path, tmp_path):
    (tmp_path / "a.csv").write_text("id,v\n1,01/02/2024\n")
    with pytest.raises(parka.InvalidInputError, match=r"InputFiles\(paths, date_order="):
        parka.write(path, tmp_path / "a.csv")
