"""`Table.scan_polars` gives what the same steps give on a frame in memory."""

import polars as pl
import pytest

import parka


@pytest.mark.parametrize(
    "steps",
    [
        lambda frame: frame.head(2).filter(pl.col("n") > 1),
        lambda frame: frame.filter(pl.col("n") > 1).head(2),
        lambda frame: frame.head(4).filter(pl.col("n") > 1).head(2),
    ],
)
def test_a_limit_and_a_filter_keep_their_order(tmp_path, steps):
    parka.write(tmp_path, {"n": [1, 2, 3, 4, 5]})
    table = parka.Table(tmp_path)
    assert steps(table.scan_polars()).collect().equals(steps(table.scan().to_polars()))
