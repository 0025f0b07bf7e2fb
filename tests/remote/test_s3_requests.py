"""How many requests a call makes, and how large they are."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parka
from parka.distributed import ParquetRange, read_parquet_range
from remote.tables import content, create, is_data, noise, rows


def kind_of(request):
    return "LIST" if "list-type" in request.query else request.method


@pytest.mark.parametrize(
    ("table_type", "metadata", "most"),
    [("cow", "true", 70), ("mor", "true", 70), ("cow", "false", 50), ("mor", "false", 50)],
)
def test_the_requests_of_a_small_commit(proxy, s3, table_type, metadata, most):
    """docs/storage.md has these figures. To see them, run it with -rP."""
    table = create(s3 / "t", options={"hoodie.metadata.enable": metadata}, type=table_type)
    table.upsert(rows([1], ts=2))
    connections = proxy.connections
    proxy.requests.clear()
    table.upsert(rows([1], ts=3))
    print(table_type, metadata, len(proxy.requests), Counter(map(kind_of, proxy.requests)))
    assert len(proxy.requests) <= most
    assert proxy.connections - connections <= 2


def test_a_scan_fetches_only_its_columns_and_neighbours_together(proxy, s3):
    data = noise(12, columns=12)
    table = create(s3 / "t", data, {"hoodie.parquet.block.size": "64M"})

    def ranges_read(columns):
        proxy.requests.clear()
        assert table.scan(columns).to_arrow() == data.select(columns)
        footer, *others = (r.headers["range"] for r in proxy.requests if is_data(r))
        assert footer.startswith("bytes=-")
        spans = [map(int, text.removeprefix("bytes=").split("-")) for text in others]
        return [round((last - first) / 1e6) for first, last in spans]

    assert ranges_read(["c1", "c2", "c3", "c7"]) == [3, 1]
    assert ranges_read(data.column_names) == [12]


def test_a_range_of_an_input_file_takes_a_request_for_each_row_group(proxy, s3):
    data, file = noise(12, columns=12), pa.BufferOutputStream()
    pq.write_table(data, file, row_group_size=len(data) // 2 + 1)
    stored = file.getvalue().to_pybytes()
    (s3 / "rows.parquet").write_bytes(stored)
    whole = ParquetRange(s3 / "rows.parquet", len(stored), 0, len(stored))
    assert read_parquet_range(whole, data.column_names).read_all() == data
    assert len(proxy.requests) == 3  # with that for the footer


def test_listings_go_on_past_a_thousand_keys(proxy, s3):
    table = create(s3 / "t", options={"hoodie.metadata.enable": "false"})
    # They sort before the table's own files.
    names = [f"t/.hoodie/timeline/.{i} +&<" for i in range(1010)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: (s3 / name).write_bytes(b""), names))
    proxy.requests.clear()
    assert content(table) == {1: 1, 2: 1}
    assert any("continuation-token" in request.query for request in proxy.requests)


def test_a_table_may_be_a_whole_bucket(proxy, s3):
    bucket = s3.key
    s3.store.call("PUT", bucket=bucket)
    table = create(f"s3a://{bucket}/")
    table.upsert(rows([3]))
    assert content(parka.Table(f"s3://{bucket}")) == {1: 1, 2: 1, 3: 1}
    assert table.verify().findings == []
