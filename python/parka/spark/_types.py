"""Spark's types and a table's, and batches from one to the other."""

from collections.abc import Iterable

import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type

from parka._errors import UnsupportedError

# Arrow holds them as structs of bytes, which would be stored without their meaning.
_OPAQUE = (types.VariantType, types.GeometryType, types.GeographyType)


def to_arrow(schema: types.StructType) -> pa.Schema:
    """Everything is nullable, as in Spark's own files: the next job may bring nulls."""
    return pa.schema([(field.name, _arrow_type(field.dataType, field.name)) for field in schema])


def to_spark(schema: pa.Schema) -> types.StructType:
    plain = pa.schema([(field.name, _readable(field.type)) for field in schema])
    return from_arrow_schema(plain, prefer_timestamp_ntz=True)


def input_rows(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> pa.RecordBatchReader:
    """Spark's batches, which have the session's time zone and its choice of string type."""
    renamed = (batch.rename_columns(schema.names) for batch in batches)
    return pa.RecordBatchReader.from_batches(schema, (batch.cast(schema) for batch in renamed))


def output_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """In the schema that Spark was promised. The table's may have changed since."""
    stored = {name.lower(): values for name, values in zip(batch.schema.names, batch, strict=True)}

    def column(field: pa.Field) -> pa.Array:
        values = stored.get(field.name.lower())
        return pa.nulls(len(batch), field.type) if values is None else values.cast(field.type)

    return pa.record_batch([column(field) for field in schema], schema=schema)


def _arrow_type(kind: types.DataType, column: str) -> pa.DataType:
    match kind:
        case types.StructType():
            return pa.struct([(f.name, _arrow_type(f.dataType, column)) for f in kind])
        case types.ArrayType():
            return pa.list_(_arrow_type(kind.elementType, column))
        case types.MapType() if not isinstance(kind.keyType, types.NullType):
            return pa.map_(_arrow_type(kind.keyType, column), _arrow_type(kind.valueType, column))
        case types.UserDefinedType():
            return _arrow_type(kind.sqlType(), column)
        case types.TimestampType():  # releases differ in how they take the zone
            return pa.timestamp("us", "UTC")
        case types.CharType() | types.VarcharType():
            return pa.string()
    refusal = UnsupportedError(
        f"column {column!r} has the type {kind.simpleString()}, which a table cannot hold; cast it"
    )
    if isinstance(kind, (*_OPAQUE, types.MapType)):
        raise refusal
    try:
        return to_arrow_type(kind)
    except TypeError as error:
        raise refusal from error


def _readable(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _readable(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, _readable(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(_readable(kind.value_type))
    if pa.types.is_time(kind):  # Spark's own type for them is off by default
        return pa.int32() if pa.types.is_time32(kind) else pa.int64()
    return kind
