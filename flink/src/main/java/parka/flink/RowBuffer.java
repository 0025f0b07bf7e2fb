package parka.flink;

import java.util.ArrayList;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** One Arrow batch in the making, with the column by which the engine knows deletes. */
final class RowBuffer implements AutoCloseable {
  private static final String IS_DELETED = "_hoodie_is_deleted";
  private static final int FIRST_ROWS = 16;

  private final BufferAllocator memory;
  private final VectorSchemaRoot batch;
  private final ColumnWriter writer;
  private final BitVector deleted;
  private int rows;

  RowBuffer(RowType columns) {
    var fields = new ArrayList<>(Types.toArrow(columns).getFields());
    int flag = Types.indexOf(columns.getFieldNames(), IS_DELETED);
    if (flag < 0) {
      flag = fields.size();
      fields.add(Field.nullable(IS_DELETED, ArrowType.Bool.INSTANCE));
    } else if (!(fields.get(flag).getType() instanceof ArrowType.Bool)) {
      throw new ValidationException(IS_DELETED + " must be a BOOLEAN");
    }
    memory = Engine.MEMORY.newChildAllocator("rows", 0, Long.MAX_VALUE);
    batch = VectorSchemaRoot.create(new Schema(fields), memory);
    // Arrow's own start, of tens of kilobytes a column, could fill the batch with its first row.
    batch.getFieldVectors().forEach(column -> column.setInitialCapacity(FIRST_ROWS));
    batch.allocateNew();
    writer = ColumnWriter.ofFields(columns, batch.getFieldVectors());
    deleted = (BitVector) batch.getVector(flag);
  }

  void add(RowData row, boolean isDelete) {
    writer.set(rows, row);
    if (isDelete) {
      deleted.setSafe(rows, 1);
    }
    rows++;
  }

  long bytes() {
    return memory.getAllocatedMemory();
  }

  VectorSchemaRoot finish() {
    batch.setRowCount(rows);
    return batch;
  }

  @Override
  public void close() {
    batch.close();
    memory.close();
  }
}
