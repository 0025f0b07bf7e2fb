"""Making rows, and comparing them whatever their order."""

import datetime as dt
from collections import Counter
from decimal import Decimal

import pyarrow as pa

EVERY_TYPE = pa.schema(
    {
        "flag": pa.bool_(),
        "seats": pa.int32(),
        "ratio": pa.float32(),
        "fare": pa.float64(),
        "price": pa.decimal128(9, 2),
        "total": pa.decimal128(30, 8),
        "day": pa.date32(),
        "seen": pa.timestamp("us", "UTC"),
        "note": pa.string(),
        "blob": pa.binary(),
        "tags": pa.list_(pa.string()),
        "stops": pa.list_(pa.struct({"name": pa.string(), "toll": pa.decimal128(12, 3)})),
        "counts": pa.map_(pa.string(), pa.int64()),
        "place": pa.struct({"lat": pa.float64(), "zone": pa.struct({"code": pa.int32()})}),
    }
)

WORDS = ["", "a", "b", "ab", "two words", "é", "日本", "😀", "it's", "x" * 70]
YEAR_2020 = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)


def random_value(rng, kind, null_elements=False):
    """A value of the Arrow type `kind`; now and then None."""
    return None if rng.random() < 0.15 else _present_value(rng, kind, null_elements)


def _present_value(rng, kind, null_elements):
    if pa.types.is_map(kind):
        keys = rng.sample(WORDS, rng.randrange(3))
        return [(key, random_value(rng, kind.item_type, null_elements)) for key in keys]
    if pa.types.is_list(kind):
        element = random_value if null_elements else _present_value
        return [element(rng, kind.value_type, null_elements) for _ in range(rng.randrange(4))]
    if pa.types.is_struct(kind):
        return {field.name: random_value(rng, field.type, null_elements) for field in kind}
    if pa.types.is_decimal(kind):
        limit = 10 ** rng.randint(1, kind.precision)
        return Decimal(f"{rng.randrange(1 - limit, limit)}e-{kind.scale}")
    if pa.types.is_integer(kind):
        limit = 2 ** rng.randrange(1, kind.bit_width)
        return rng.randrange(-limit, limit)
    if pa.types.is_floating(kind):
        return rng.randrange(-800, 800) / 8  # exact in either width, and as text
    if pa.types.is_timestamp(kind):
        return YEAR_2020 + dt.timedelta(microseconds=rng.randrange(10**14))
    if pa.types.is_date(kind):
        return YEAR_2020.date() + dt.timedelta(days=rng.randrange(-20000, 2000))
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_binary(kind):
        return rng.randbytes(rng.randrange(6))
    assert pa.types.is_string(kind)
    return rng.choice(WORDS)


def _hashable(value):
    if isinstance(value, dict):
        # A column that was added later is the same as a null.
        present = ((name, _hashable(item)) for name, item in value.items() if item is not None)
        return tuple(sorted(present))
    if isinstance(value, list) and value and isinstance(value[0], tuple):
        return tuple(sorted((key, _hashable(item)) for key, item in value))  # maps have no order
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return value


def _counted(rows):
    return Counter(map(_hashable, rows.to_pylist() if isinstance(rows, pa.Table) else rows))


def assert_same_rows(actual, expected, what="rows"):
    """Each side is an Arrow table or a list of dicts. Order is ignored, duplicates are not."""
    __tracebackhide__ = True
    actual, expected = _counted(actual), _counted(expected)
    if actual == expected:
        return
    lines = [f"{what}: got {actual.total()} rows, expected {expected.total()}"]
    missing, unexpected = expected - actual, actual - expected
    if missing and unexpected:
        cells = [{cell for row in rows for cell in row} for rows in [missing, unexpected]]
        lines.append(f"they differ in {sorted({name for name, _ in cells[0] ^ cells[1]})}")
    for label, rows in [("missing", missing), ("unexpected", unexpected)]:
        lines.append(f"{rows.total()} {label}")
        lines += [f"  {dict(row)}" for row in sorted(rows.elements(), key=repr)[:4]]
    raise AssertionError("\n".join(lines))
