"""Arrow and Parquet let a decimal have more digits than its type. Such a value is never stored."""

from decimal import Decimal

import pyarrow as pa
import pytest

import parka

NESTINGS = {
    "plain": lambda values: values,
    "struct": lambda values: pa.StructArray.from_arrays([values], ["inner"]),
    "list": lambda values: pa.ListArray.from_arrays(range(len(values) + 1), values),
    "map": lambda values: pa.MapArray.from_arrays(
        range(len(values) + 1), ["k"] * len(values), values
    ),
    "dictionary": lambda values: pa.DictionaryArray.from_arrays(range(len(values)), values),
}


def unscaled(numbers, precision, validity=None):
    data = b"".join(number.to_bytes(16, "little", signed=True) for number in numbers)
    kind = pa.decimal128(precision, 1)
    return pa.Array.from_buffers(kind, len(numbers), [validity, pa.py_buffer(data)])


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("precision", [3, 18, 38])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_value_is_kept_and_the_next_refused(tmp_path, nesting, precision, sign):
    most = 10**precision - 1
    values = NESTINGS[nesting](unscaled([0, sign * most, sign * (most + 1)], precision))
    rows = pa.table({"id": [0, 1, 2], "amount": values})
    parka.write(tmp_path / "t", rows[:2], key="id")
    with pytest.raises(parka.InvalidInputError, match=r"row 2, column 'amount.* does not fit"):
        parka.write(tmp_path / "t", rows[1:])
    assert parka.Table(tmp_path / "t").scan().to_arrow().to_pylist() == rows[:2].to_pylist()


def test_what_lies_under_a_null_does_not_count(tmp_path):
    first_alone = pa.py_buffer(b"\x01")
    inner = [unscaled([15, 10**9], 3)]
    columns = {
        "plain": unscaled([15, 10**9], 3, first_alone),
        "nested": pa.StructArray.from_arrays(inner, ["inner"], mask=pa.array([False, True])),
    }
    parka.write(tmp_path / "t", pa.table({"id": [0, 1], **columns}), key="id")
    assert parka.Table(tmp_path / "t").scan().to_arrow().to_pylist() == [
        {"id": 0, "plain": Decimal("1.5"), "nested": {"inner": Decimal("1.5")}},
        {"id": 1, "plain": None, "nested": None},
    ]
