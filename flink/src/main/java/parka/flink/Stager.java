package parka.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.types.RowKind;

/** Stages its rows, in order, and sends the names on before each barrier. It has no state. */
final class Stager extends AbstractStreamOperator<String>
    implements OneInputStreamOperator<RowData, String>, BoundedOneInput {
  private static final long serialVersionUID = 1;

  private final SinkPlan plan;
  private final SinkPlan.Picker key;
  private final SinkPlan.Picker ordering;
  private final SinkPlan.Picker partition;

  private transient Table table;
  private transient RowDataSerializer copier;
  private transient RowBuffer buffer; // null while it would be empty
  // By key, the old rows of updates whose new rows have not come. As a delete, an old row could
  // outrank a late new one, and take the stored row with it.
  private transient Map<List<Object>, RowData> retracted;
  // What was staged since the last barrier, which nothing can commit if this attempt fails.
  private transient List<String> unsealed;

  Stager(SinkPlan plan) {
    this.plan = plan;
    key = plan.picker(plan.layout().key());
    ordering = plan.picker(plan.layout().ordering());
    partition = plan.picker(plan.layout().global() ? List.of() : plan.layout().partitionBy());
    setChainingStrategy(ChainingStrategy.ALWAYS);
  }

  @Override
  public void open() throws Exception {
    super.open();
    copier = new RowDataSerializer(plan.columns());
    retracted = new HashMap<>();
    unsealed = new ArrayList<>();
    table = Table.open(plan.table());
  }

  @Override
  public void processElement(StreamRecord<RowData> element) {
    RowData row = element.getValue();
    RowData old = retracted.isEmpty() ? null : retracted.remove(key.valuesOf(row));
    if (old != null
        && !(isAddition(row) && partition.valuesOf(old).equals(partition.valuesOf(row)))) {
      add(old);
    }
    if (row.getRowKind() == RowKind.UPDATE_BEFORE) {
      RowData copy = copier.copy(row);
      retracted.put(key.valuesOf(copy), copy);
    } else {
      add(row);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) {
    seal();
  }

  @Override
  public void endInput() {
    if (plan.overwrites() && buffer == null) {
      buffer = new RowBuffer(plan.columns()); // No rows overwrite a table too.
    }
    seal();
  }

  @Override
  public void close() throws Exception {
    try (Table open = table;
        RowBuffer unstaged = buffer) {
      if (open != null) {
        open.discard(unsealed);
      }
    } finally {
      table = null;
      buffer = null;
      super.close();
    }
  }

  private static boolean isAddition(RowData row) {
    return row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER;
  }

  private static boolean isBlank(Object value) {
    return value == null || value instanceof BinaryStringData text && text.getSizeInBytes() == 0;
  }

  private void add(RowData row) {
    // The commit would refuse these too, but by then the row is part of a checkpoint.
    if (!key.getters().isEmpty() && key.valuesOf(row).stream().allMatch(Stager::isBlank)) {
      throw new IllegalArgumentException(
          "the key %s is null or empty in a row".formatted(plan.layout().key()));
    }
    if (ordering.valuesOf(row).contains(null)) {
      throw new IllegalArgumentException(
          "the ordering value %s is null in the row with the key %s"
              .formatted(plan.layout().ordering(), key.valuesOf(row)));
    }
    if (buffer == null) {
      buffer = new RowBuffer(plan.columns());
    }
    buffer.add(row, !isAddition(row));
    if (buffer.bytes() >= plan.batchBytes()) {
      stage();
    }
  }

  private void seal() {
    retracted.values().forEach(this::add);
    retracted.clear();
    if (buffer != null) {
      stage();
    }
    unsealed.clear();
  }

  private void stage() {
    String name;
    try (RowBuffer full = buffer) {
      buffer = null;
      name = table.stage(plan.owner(getRuntimeContext()), full.finish());
    }
    unsealed.add(name);
    output.collect(new StreamRecord<>(name));
  }
}
