"""Each type is written as Parka reads it, and read back as Flink wrote it."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa

import parka
from flink.trips import create

NESTED = "ARRAY<ROW<n INT, m MAP<STRING, ARRAY<DECIMAL(4, 1)>>>>"
# The type, a value in SQL, that value in Python, and as the driver prints it.
CASES = [
    ("BOOLEAN", "TRUE", True, True),
    ("TINYINT", "-128", -128, -128),
    ("SMALLINT", "32767", 32767, 32767),
    ("BIGINT", "9223372036854775807", 2**63 - 1, 2**63 - 1),
    ("FLOAT", "1.5", 1.5, 1.5),
    ("DOUBLE", "-0.1", -0.1, -0.1),
    ("DECIMAL(5, 2)", "-1.05", Decimal("-1.05"), "-1.05"),
    ("DECIMAL(38, 1)", f"'{10**30}.5'", Decimal(f"{10**30}.5"), f"{10**30}.5"),
    ("STRING", "'東京'", "東京", "東京"),
    ("BYTES", "X'00ff'", b"\0\xff", "00ff"),
    ("DATE", "DATE '1969-12-31'", dt.date(1969, 12, 31), "1969-12-31"),
    ("TIME", "TIME '23:59:58'", dt.time(23, 59, 58), "23:59:58"),
    (
        "TIMESTAMP(6)",
        "TIMESTAMP '1969-12-31 23:59:59.123456'",
        dt.datetime(1969, 12, 31, 23, 59, 59, 123456),
        "1969-12-31T23:59:59.123456",
    ),
    (
        "TIMESTAMP_LTZ(3)",
        "TO_TIMESTAMP_LTZ(1500, 3)",
        dt.datetime(1970, 1, 1, 0, 0, 1, 500000, dt.UTC),
        "1970-01-01T00:00:01.500Z",
    ),
    ("ARRAY<STRING>", "ARRAY['a', NULL]", ["a", None], ["a", None]),
    ("MAP<STRING, INT>", "MAP['a', CAST(NULL AS INT)]", [("a", None)], {"a": None}),
    ("ROW<a INT NOT NULL, b STRING>", "ROW(1, 'x')", {"a": 1, "b": "x"}, [1, "x"]),
    (
        NESTED,
        "ARRAY[ROW(1, MAP['k', ARRAY[1.5, 2.5]]), ROW(2, MAP['l', ARRAY[3.5]])]",
        [
            {"n": 1, "m": [("k", [Decimal("1.5"), Decimal("2.5")])]},
            {"n": 2, "m": [("l", [Decimal("3.5")])]},
        ],
        [[1, {"k": ["1.5", "2.5"]}], [2, {"l": ["3.5"]}]],
    ),
]
TYPES, LITERALS, STORED, PRINTED = map(list, zip(*CASES, strict=True))
COLUMNS = ", ".join(f"c{i} {type_}" for i, type_ in enumerate(TYPES))
NULLS = [None] * len(CASES)


def write_each_type(flink, path, ids):
    """The rows with odd ids hold the values, and the others nulls."""
    flink.sql(create("t", path, f"id INT PRIMARY KEY NOT ENFORCED, {COLUMNS}"))
    options = f"'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '{ids}'"
    flink.sql(
        f"CREATE TABLE ids (id INT) WITH ('connector' = 'datagen', 'number-of-rows' = '{ids}', "
        f"'rows-per-second' = '1000000', {options})"
    )
    values = ", ".join(
        f"CAST({value} AS {type_}) AS c{i}"
        for i, (type_, value) in enumerate(zip(TYPES, LITERALS, strict=True))
    )
    names = ", ".join(f"c{i}" for i in range(len(CASES)))
    flink.insert(
        f"INSERT INTO t SELECT id, {names} FROM ids"
        f" LEFT JOIN (SELECT 1 AS odd, {values}) ON MOD(id, 2) = odd"
    )


def test_each_type_and_its_null(flink, tmp_path):
    ids = 10_000  # so many that the vectors grow
    write_each_type(flink, tmp_path / "t", ids)
    stored = parka.Table(tmp_path / "t").scan().to_arrow().sort_by("id").to_pylist()
    assert [list(row.values()) for row in stored] == [
        [id_, *(STORED if id_ % 2 else NULLS)] for id_ in range(1, ids + 1)
    ]
    read = flink.sql("SELECT * FROM t WHERE id BETWEEN 5001 AND 5002")
    assert sorted(read) == [[5001, *PRINTED], [5002, *NULLS]]


def test_empty_and_null_parts_of_nested_values_are_copied(flink, tmp_path):
    entries = pa.map_(pa.string(), pa.list_(pa.decimal128(4, 1)))
    type_ = pa.list_(pa.struct({"n": pa.int32(), "m": entries}))
    values = [
        [],
        [None, {"n": None, "m": []}],
        None,
        [{"n": 1, "m": [("a", []), ("b", None), ("c", [None, Decimal("0.5")])]}, None],
        [{"n": 2, "m": None}],
        [],
    ]
    rows = pa.table({"id": range(len(values)), "v": pa.array(values, type_)})
    parka.write(tmp_path / "in", rows)
    for name in ("in", "out"):
        flink.sql(create(f"`{name}`", tmp_path / name, f"id BIGINT, v {NESTED}"))
    flink.insert("INSERT INTO `out` SELECT * FROM `in`")
    assert parka.Table(tmp_path / "out").scan().to_arrow().sort_by("id")["v"].to_pylist() == values
