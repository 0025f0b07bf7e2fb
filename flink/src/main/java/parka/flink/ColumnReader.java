package parka.flink;

import java.util.LinkedHashMap;
import java.util.List;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.TimeMicroVector;
import org.apache.arrow.vector.TimeMilliVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.MapVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Copies values out of a vector, as a declared type. Making one checks that the type fits. */
interface ColumnReader {
  Object get(int at);

  /** Gives a GenericRowData. By name, since a restored scan has the columns of the old query. */
  static ColumnReader ofFields(RowType type, List<FieldVector> vectors) {
    List<String> names = vectors.stream().map(FieldVector::getName).toList();
    var fields = new ColumnReader[type.getFieldCount()];
    for (int i = 0; i < fields.length; i++) {
      String name = type.getFieldNames().get(i);
      int place = Types.indexOf(names, name);
      if (place < 0) {
        throw new ValidationException("'" + name + "' is not among the columns " + names);
      }
      fields[i] = of(type.getTypeAt(i), vectors.get(place));
    }
    return at -> {
      var row = new GenericRowData(fields.length);
      for (int i = 0; i < fields.length; i++) {
        row.setField(i, fields[i].get(at));
      }
      return row;
    };
  }

  private static ColumnReader of(LogicalType type, FieldVector vector) {
    ColumnReader present = ofPresent(type, vector);
    if (present == null) {
      throw new ValidationException(
          "'%s' is declared as %s, but the table has %s"
              .formatted(vector.getName(), type, Types.toFlink(vector.getField())));
    }
    return at -> {
      if (!vector.isNull(at)) {
        return present.get(at);
      }
      if (!type.isNullable()) {
        throw misfit(vector, null, type);
      }
      return null;
    };
  }

  /** Null if the vector is of another type. */
  private static ColumnReader ofPresent(LogicalType type, FieldVector from) {
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> from instanceof BitVector v ? at -> v.get(at) != 0 : null;
      case TINYINT, SMALLINT, INTEGER, BIGINT ->
          from instanceof BaseIntVector v ? at -> narrow(v.getValueAsLong(at), type, from) : null;
      case FLOAT -> from instanceof Float4Vector v ? v::get : null;
      case DOUBLE -> from instanceof FloatingPointVector v ? v::getValueAsDouble : null;
      case DECIMAL -> from instanceof DecimalVector v ? ofDecimal((DecimalType) type, v) : null;
      case CHAR, VARCHAR ->
          from instanceof VarCharVector v ? at -> StringData.fromBytes(v.get(at)) : null;
      case BINARY, VARBINARY ->
          from instanceof VarBinaryVector || from instanceof FixedSizeBinaryVector
              ? from::getObject
              : null;
      case DATE -> from instanceof DateDayVector v ? v::get : null;
      case TIME_WITHOUT_TIME_ZONE -> {
        if (from instanceof TimeMilliVector v) {
          yield v::get;
        }
        yield from instanceof TimeMicroVector v ? at -> (int) (v.get(at) / 1000) : null;
      }
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          from instanceof TimeStampVector v ? ofTimestamp(type, v) : null;
      case ARRAY ->
          from instanceof ListVector v && !(v instanceof MapVector)
              ? ofArray((ArrayType) type, v)
              : null;
      case MAP -> from instanceof MapVector v ? ofMap((MapType) type, v) : null;
      case ROW ->
          from instanceof StructVector v
              ? ofFields((RowType) type, v.getChildrenFromFields())
              : null;
      default -> null;
    };
  }

  private static Number narrow(long value, LogicalType type, FieldVector from) {
    Number narrowed =
        switch (type.getTypeRoot()) {
          case TINYINT -> Byte.valueOf((byte) value);
          case SMALLINT -> Short.valueOf((short) value);
          case INTEGER -> Integer.valueOf((int) value);
          default -> (Number) Long.valueOf(value);
        };
    if (narrowed.longValue() != value) {
      throw misfit(from, value, type);
    }
    return narrowed;
  }

  private static ColumnReader ofDecimal(DecimalType type, DecimalVector from) {
    int precision = type.getPrecision();
    int scale = type.getScale();
    if (scale < from.getScale() || precision - scale < from.getPrecision() - from.getScale()) {
      return null;
    }
    return at -> DecimalData.fromBigDecimal(from.getObject(at), precision, scale);
  }

  /** Cuts off the digits that the type lacks. */
  private static ColumnReader ofTimestamp(LogicalType type, TimeStampVector from) {
    int digits = Types.digitsOf(((ArrowType.Timestamp) from.getField().getType()).getUnit());
    long perSecond = (long) Math.pow(10, digits);
    long stepNanos = (long) Math.pow(10, 9 - LogicalTypeChecks.getPrecision(type));
    return at -> {
      long nanos = Math.floorMod(from.get(at), perSecond) * (1_000_000_000 / perSecond);
      nanos -= nanos % stepNanos;
      long millis = Math.floorDiv(from.get(at), perSecond) * 1000 + nanos / 1_000_000;
      return TimestampData.fromEpochMillis(millis, (int) (nanos % 1_000_000));
    };
  }

  private static ColumnReader ofArray(ArrayType type, ListVector from) {
    ColumnReader item = of(type.getElementType(), from.getDataVector());
    return at -> {
      int first = from.getElementStartIndex(at);
      var items = new Object[from.getElementEndIndex(at) - first];
      for (int i = 0; i < items.length; i++) {
        items[i] = item.get(first + i);
      }
      return new GenericArrayData(items);
    };
  }

  private static ColumnReader ofMap(MapType type, MapVector from) {
    List<FieldVector> entry = from.getDataVector().getChildrenFromFields();
    ColumnReader key = of(type.getKeyType(), entry.get(0));
    ColumnReader value = of(type.getValueType(), entry.get(1));
    return at -> {
      var map = new LinkedHashMap<>();
      for (int i = from.getElementStartIndex(at); i < from.getElementEndIndex(at); i++) {
        map.put(key.get(i), value.get(i));
      }
      return new GenericMapData(map);
    };
  }

  private static RuntimeException misfit(FieldVector from, Object value, LogicalType type) {
    return new IllegalStateException(
        "'%s' is declared as %s, but holds %s".formatted(from.getName(), type, value));
  }
}
