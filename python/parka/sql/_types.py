"""Spark's types, held as Arrow's, and how they are spelled and widened."""

import re
from collections.abc import Iterable

import pyarrow as pa

from parka._datasets import filter_word
from parka._errors import UnsupportedError
from parka.sql._cursor import Cursor
from parka.sql._statement import Refusal

NULL, BOOLEAN, STRING, BINARY = pa.null(), pa.bool_(), pa.string(), pa.binary()
TINYINT, SMALLINT, INT, BIGINT = pa.int8(), pa.int16(), pa.int32(), pa.int64()
FLOAT, DOUBLE = pa.float32(), pa.float64()
DATE, TIMESTAMP, TIMESTAMP_NTZ = pa.date32(), pa.timestamp("us", "UTC"), pa.timestamp("us")
TIME, INTERVAL = pa.time64("us"), pa.month_day_nano_interval()
DIGITS_MAX = 38

# Spark's name, its other names, and DuckDB's.
_NAMES = {
    NULL: ("void", "", "INTEGER"),
    BOOLEAN: ("boolean", "", "BOOLEAN"),
    TINYINT: ("tinyint", "byte", "TINYINT"),
    SMALLINT: ("smallint", "short", "SMALLINT"),
    INT: ("int", "integer", "INTEGER"),
    BIGINT: ("bigint", "long", "BIGINT"),
    FLOAT: ("float", "real", "FLOAT"),
    DOUBLE: ("double", "", "DOUBLE"),
    STRING: ("string", "varchar char character", "VARCHAR"),
    BINARY: ("binary", "", "BLOB"),
    DATE: ("date", "", "DATE"),
    TIMESTAMP: ("timestamp", "timestamp_ltz", "TIMESTAMPTZ"),
    TIMESTAMP_NTZ: ("timestamp_ntz", "", "TIMESTAMP"),
    TIME: ("time", "", "TIME"),
    INTERVAL: ("interval", "", "INTERVAL"),
}
_BY_NAME = {
    name: type
    for type, (first, others, _) in _NAMES.items()
    for name in [first, *others.split()]
    if type not in (NULL, TIME, INTERVAL)
}
_WIDENING = [TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE]
_INTEGER_DIGITS = {TINYINT: 3, SMALLINT: 5, INT: 10, BIGINT: 20}
_MOMENTS = [DATE, TIMESTAMP_NTZ, TIMESTAMP]


def is_integer(type: pa.DataType) -> bool:
    return type in _INTEGER_DIGITS


def is_decimal(type: pa.DataType) -> bool:
    return isinstance(type, pa.Decimal128Type)


def is_floating(type: pa.DataType) -> bool:
    return type in (FLOAT, DOUBLE)


def is_number(type: pa.DataType) -> bool:
    return type in _WIDENING or is_decimal(type)


def is_moment(type: pa.DataType) -> bool:
    return type in _MOMENTS


def is_array(type: pa.DataType) -> bool:
    return bool(pa.types.is_list(type))


def is_map(type: pa.DataType) -> bool:
    return isinstance(type, pa.MapType)


def is_struct(type: pa.DataType) -> bool:
    return isinstance(type, pa.StructType)


def decimal(precision: int, scale: int) -> pa.DataType:
    return pa.decimal128(min(max(precision, scale, 1), DIGITS_MAX), min(scale, DIGITS_MAX))


def as_decimal(type: pa.DataType) -> pa.DataType:
    return type if is_decimal(type) else decimal(_INTEGER_DIGITS[type], 0)


def from_arrow(type: pa.DataType) -> pa.DataType:
    """The one form in which SQL sees an Arrow type."""
    kinds = pa.types
    if type in _NAMES:
        return type
    if kinds.is_dictionary(type) or kinds.is_run_end_encoded(type):
        return from_arrow(type.value_type)
    if kinds.is_map(type):
        return pa.map_(from_arrow(type.key_type), from_arrow(type.item_type))
    if kinds.is_struct(type):
        return pa.struct([(field.name, from_arrow(field.type)) for field in type])
    if kinds.is_nested(type) and hasattr(type, "value_type"):
        return pa.list_(from_arrow(type.value_type))
    if kinds.is_decimal(type) and 0 <= type.scale <= type.precision <= DIGITS_MAX:
        return decimal(type.precision, type.scale)
    if kinds.is_timestamp(type):
        return TIMESTAMP if type.tz else TIMESTAMP_NTZ
    if kinds.is_unsigned_integer(type):
        return {8: SMALLINT, 16: INT, 32: BIGINT, 64: decimal(20, 0)}[type.bit_width]
    for test, found in [
        (kinds.is_large_string(type) or kinds.is_string_view(type), STRING),
        (kinds.is_large_binary(type) or kinds.is_binary_view(type), BINARY),
        (kinds.is_fixed_size_binary(type) and not kinds.is_decimal(type), BINARY),
        (kinds.is_date(type), DATE),
        (kinds.is_time(type), TIME),
        (kinds.is_duration(type), INTERVAL),
    ]:
        if test:
            return found
    raise Refusal(f"SQL has no type for {type}", UnsupportedError)


def storable(type: pa.DataType) -> pa.DataType:
    """Hudi has no integers below 32 bits."""
    if is_struct(type):
        return pa.struct([field.with_type(storable(field.type)) for field in type])
    if is_map(type):
        return pa.map_(storable(type.key_type), storable(type.item_type))
    if is_array(type):
        return pa.list_(storable(type.value_type))
    if type in (NULL, INTERVAL):
        raise Refusal(f"a column cannot have the type {spark_name(type)}; cast it to another")
    return INT if type in (TINYINT, SMALLINT) else type


def spark_name(type: pa.DataType) -> str:
    type = from_arrow(type)
    if is_decimal(type):
        return f"decimal({type.precision},{type.scale})"
    if is_map(type):
        return f"map<{spark_name(type.key_type)},{spark_name(type.item_type)}>"
    if is_array(type):
        return f"array<{spark_name(type.value_type)}>"
    if is_struct(type):
        return f"struct<{','.join(f'{spark_word(f.name)}:{spark_name(f.type)}' for f in type)}>"
    return _NAMES[type][0]


def spark_word(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else filter_word(name)


def duck_name(type: pa.DataType) -> str:
    if is_decimal(type):
        return f"DECIMAL({type.precision},{type.scale})"
    if is_map(type):
        return f"MAP({duck_name(type.key_type)}, {duck_name(type.item_type)})"
    if is_array(type):
        return f"{duck_name(type.value_type)}[]"
    if is_struct(type):
        return f"STRUCT({', '.join(f'{duck_word(f.name)} {duck_name(f.type)}' for f in type)})"
    return _NAMES[type][2]


def duck_word(name: str) -> str:
    if not name or "\0" in name:
        raise Refusal("a name is empty or holds a NUL character")
    return '"' + name.replace('"', '""') + '"'


def common(types: Iterable[pa.DataType]) -> pa.DataType:
    """What Spark turns the branches of a CASE or a UNION into."""
    found = NULL
    # Text takes in types that have nothing in common with each other.
    for type in sorted(types, key=lambda type: type != STRING):
        found = _wider(found, type)
    return found


def _wider(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    if a == b or NULL in (a, b):
        return a if b == NULL else b
    for order in (_WIDENING, _MOMENTS):
        if a in order and b in order:
            return max(a, b, key=order.index)
    if is_number(a) and is_number(b):
        if is_floating(a) or is_floating(b):
            return DOUBLE
        a, b = as_decimal(a), as_decimal(b)
        scale = max(a.scale, b.scale)
        return decimal(max(a.precision - a.scale, b.precision - b.scale) + scale, scale)
    if STRING in (a, b) and any(is_number(type) or is_moment(type) for type in (a, b)):
        return STRING
    if is_array(a) and is_array(b):
        return pa.list_(_wider(a.value_type, b.value_type))
    if is_map(a) and is_map(b):
        return pa.map_(_wider(a.key_type, b.key_type), _wider(a.item_type, b.item_type))
    if is_struct(a) and is_struct(b) and [f.name.lower() for f in a] == [f.name.lower() for f in b]:
        return pa.struct([(x.name, _wider(x.type, y.type)) for x, y in zip(a, b, strict=True)])
    raise Refusal(f"{spark_name(a)} and {spark_name(b)} do not go together; cast one of them")


def named(name: str) -> pa.DataType | None:
    """A type without parts, by one of Spark's names."""
    return _BY_NAME.get(name)


def read_type(cursor: Cursor) -> pa.DataType:
    start = cursor.token
    name = cursor.name("a type").lower()
    if name in ("array", "map", "struct"):
        cursor.expect("<")
        if name == "struct":
            type = pa.struct(cursor.items(lambda: read_field(cursor)))
        elif name == "array":
            type = pa.list_(read_type(cursor))
        else:
            key = read_type(cursor)
            cursor.expect(",")
            type = pa.map_(key, read_type(cursor))
        cursor.expect(">")
        return type
    is_sized = name in ("decimal", "dec", "numeric", "varchar", "char", "character")
    sizes = cursor.group(cursor.name) if is_sized and cursor.sees("(") else []
    if name in _BY_NAME:
        return _BY_NAME[name]
    if not is_sized:
        cursor.fail(f"the type {name} is not supported", UnsupportedError, start)
    numbers = [int(size) if size.isdecimal() and len(size) < 3 else -1 for size in sizes] or [10]
    precision, scale = [*numbers, 0][:2]
    if len(numbers) > 2 or not 0 <= scale <= precision <= DIGITS_MAX or precision == 0:
        cursor.fail("a decimal has 1 to 38 digits, and a scale of no more than that", at=start)
    return decimal(precision, scale)


def read_field(cursor: Cursor) -> pa.Field:
    """`name [:] type [NOT NULL] [COMMENT 'text']`."""
    name = cursor.name("a column's name")
    cursor.take(":")
    return read_field_rest(cursor, name)


def read_field_rest(cursor: Cursor, name: str) -> pa.Field:
    field = pa.field(name, read_type(cursor))
    while True:
        if cursor.take("NOT NULL"):
            field = field.with_nullable(False)
        elif cursor.take("COMMENT"):
            field = field.with_metadata({"comment": cursor.text()})
        else:
            return field


def comment_of(field: pa.Field) -> str | None:
    comment: bytes | None = (field.metadata or {}).get(b"comment")
    return None if comment is None else comment.decode()
