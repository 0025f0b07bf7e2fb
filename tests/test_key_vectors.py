"""Upserted rows get the record keys and partition paths that Hudi's upsert gives them."""

import json
import re

import pyarrow as pa
import pytest

import parka
from support import SAMPLES
from support.releases import RELEASES

FILE = SAMPLES / "key-vectors.json"
VECTORS = json.loads(FILE.read_text())["vectors"] if FILE.exists() else []

TYPES = {"int": "int32", "bigint": "int64", "date": "date32", "timestamp_ntz": "timestamp[us]"}
NOT_KEYS = {"float", "double", "binary"}

# Limits of one release's writer, which say nothing about keys.
NOT_ABOUT_KEYS = {"type not supported", "one-field complex key refused"}


def array_of(spark_type, text):
    values = pa.array([text], pa.string())
    if decimal := re.fullmatch(r"decimal\((\d+),(\d+)\)", spark_type):
        return values.cast(pa.decimal128(*map(int, decimal.groups())))
    if spark_type == "timestamp":
        return values.cast("timestamp[us]").cast(pa.timestamp("us", "UTC"))
    return values.cast(TYPES.get(spark_type, spark_type))


def cases():
    for number, vector in enumerate(VECTORS):
        for result in vector["results"]:
            if "upsert" in result["operations"] and result.get("error") not in NOT_ABOUT_KEYS:
                for release in result["versions"]:
                    name = f"{number} {vector['name']} {release}"
                    yield pytest.param(vector, result, release, id=name)


def upsert(path, vector, release):
    # Buckets do not change keys or paths.
    options = {
        name: value for name, value in vector.get("options", {}).items() if "index" not in name
    }
    table_version = options.pop("hoodie.write.table.version", RELEASES[release].table_version)
    rows = pa.table({name: array_of(*cell) for name, cell in vector["row"].items()})
    table = parka.Table.create(
        path,
        rows.schema,
        key=vector["key_fields"].split(","),
        partition_by=list(filter(None, vector["partition_fields"].split(","))),
        table_version=int(table_version),
        options={
            "hoodie.datasource.write.keygenerator.class": (
                f"org.apache.hudi.keygen.{vector['generator']}"
            ),
            "hoodie.datasource.write.hive_style_partitioning": "false",
            "hoodie.datasource.write.partitionpath.urlencode": "false",
            **options,
        },
    )
    table.upsert(rows)
    return table


@pytest.mark.usefixtures("samples")
@pytest.mark.parametrize(("vector", "result", "release"), list(cases()) or [(None, None, None)])
def test_keys_and_paths_are_hudis(tmp_path, vector, result, release):
    refused = [k for k in vector["key_fields"].split(",") if vector["row"][k][0] in NOT_KEYS]
    if refused or "error" in result:
        with pytest.raises(parka.Error, match=rf"\b{refused[0]}\b" if refused else r"\b[kpa]\b"):
            upsert(tmp_path / "t", vector, release)
        return

    table = upsert(tmp_path / "t", vector, release)
    [row] = table.scan(meta=True).to_arrow().to_pylist()
    assert row["_hoodie_record_key"] == result["key"]
    assert row["_hoodie_partition_path"] == result["path"]
    assert (tmp_path / "t" / result["path"] / row["_hoodie_file_name"]).is_file()
