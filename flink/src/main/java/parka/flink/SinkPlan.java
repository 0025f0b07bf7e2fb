package parka.flink;

import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** What the operators of one sink share. The id is new each time that a statement is planned. */
record SinkPlan(
    UUID id,
    Table.Address table,
    Table.Layout layout,
    RowType columns,
    String operation,
    long batchBytes)
    implements Serializable {
  /** Picks some columns' values out of rows. */
  record Picker(List<RowData.FieldGetter> getters) implements Serializable {
    List<Object> valuesOf(RowData row) {
      var values = new ArrayList<>(getters.size());
      for (RowData.FieldGetter getter : getters) {
        values.add(getter.getFieldOrNull(row));
      }
      return values;
    }
  }

  /** The same in every attempt of one job, and in no other job. */
  String owner(RuntimeContext context) {
    String both = id + "/" + context.getJobInfo().getJobId();
    return UUID.nameUUIDFromBytes(both.getBytes(StandardCharsets.UTF_8)).toString();
  }

  boolean overwrites() {
    return operation.startsWith("overwrite");
  }

  /** Of those names that the DDL declares. A dot leads into a ROW. */
  Picker picker(List<String> names) {
    return new Picker(
        names.stream().map(name -> getterOf(columns, name)).filter(Objects::nonNull).toList());
  }

  private static RowData.FieldGetter getterOf(RowType type, String name) {
    String[] steps = name.split("\\.", 2);
    int at = Types.indexOf(type.getFieldNames(), steps[0]);
    if (at < 0) {
      return null;
    }
    RowData.FieldGetter outer = RowData.createFieldGetter(type.getTypeAt(at).copy(true), at);
    if (steps.length == 1) {
      return outer;
    }
    RowData.FieldGetter inner =
        type.getTypeAt(at) instanceof RowType fields ? getterOf(fields, steps[1]) : null;
    if (inner == null) {
      return null;
    }
    return row -> outer.getFieldOrNull(row) instanceof RowData in ? inner.getFieldOrNull(in) : null;
  }
}
