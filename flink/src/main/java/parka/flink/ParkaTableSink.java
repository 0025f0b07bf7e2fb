package parka.flink;

import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.flink.api.common.typeinfo.BasicTypeInfo;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.GlobalPartitioner;
import org.apache.flink.streaming.runtime.partitioner.KeyGroupStreamPartitioner;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.data.RowData;

/** Plans a write: a shuffle by key, any number of {@link Stager}s, and one {@link Committer}. */
final class ParkaTableSink implements DynamicTableSink, SupportsPartitioning, SupportsOverwrite {
  private final Definition definition;
  private final Table.Layout layout;
  private final String operation;
  private boolean overwrites;

  private ParkaTableSink(Definition definition, Table.Layout layout, String operation) {
    this.definition = definition;
    this.layout = layout;
    this.operation = operation;
  }

  /** Creates the table if it is missing. */
  static ParkaTableSink of(Definition definition) {
    String operation = definition.options().get(ParkaOptions.OPERATION).toLowerCase(Locale.ROOT);
    if (!Set.of("upsert", "insert", "bulk_insert").contains(operation)) {
      throw new ValidationException("write.operation must be upsert, insert or bulk_insert");
    }
    try (var none = new RowBuffer(definition.columns());
        Table table = definition.openOrCreate()) {
      Table.Layout layout = table.layout();
      if (layout.key().isEmpty() && operation.equals("upsert")) {
        operation = "insert";
      }
      // Commits nothing, but fails now if the commits would: for one, if a column is missing.
      table.write(operation, none.finish());
      return new ParkaTableSink(definition, layout, operation);
    }
  }

  @Override
  public ChangelogMode getChangelogMode(ChangelogMode requested) {
    if (!operation.equals("upsert")) {
      return ChangelogMode.insertOnly();
    }
    // The old row tells where an update comes from, if its key does not.
    boolean keyTellsAll = !definition.primaryKey().isEmpty() && !layout.repeatsKeys();
    return keyTellsAll ? ChangelogMode.upsert() : ChangelogMode.all();
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    if (overwrites && !context.isBounded()) {
      throw new ValidationException("INSERT OVERWRITE needs 'execution.runtime-mode' = 'batch'");
    }
    return new DataStreamSinkProvider() {
      @Override
      public DataStreamSink<?> consumeDataStream(ProviderContext names, DataStream<RowData> rows) {
        return write(names, rows);
      }
    };
  }

  /** The planner puts the values into the rows. */
  @Override
  public void applyStaticPartition(Map<String, String> partition) {}

  @Override
  public void applyOverwrite(boolean overwrite) {
    overwrites = overwrite;
  }

  @Override
  public DynamicTableSink copy() {
    var copy = new ParkaTableSink(definition, layout, operation);
    copy.overwrites = overwrites;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "Parka";
  }

  private SinkPlan plan() {
    Table.Address table = definition.forWriting();
    String write = operation;
    if (overwrites) {
      write = layout.partitionBy().isEmpty() ? "overwrite" : "overwrite_partitions";
      if (operation.equals("upsert")) {
        table = table.with(Map.of("hoodie.combine.before.insert", "true"));
      }
    }
    double megabytes =
        ParkaOptions.within(definition.options(), ParkaOptions.BATCH_MEGABYTES, 1024);
    return new SinkPlan(
        UUID.randomUUID(),
        table,
        layout,
        definition.columns(),
        write,
        (long) (megabytes * (1 << 20)));
  }

  private DataStreamSink<?> write(ProviderContext names, DataStream<RowData> rows) {
    var checkpoints = rows.getExecutionEnvironment().getCheckpointConfig();
    if (checkpoints.getCheckpointingConsistencyMode() != CheckpointingMode.EXACTLY_ONCE) {
      throw new ValidationException("Parka's sink needs the checkpointing mode EXACTLY_ONCE");
    }
    SinkPlan plan = plan();
    int inputTasks = rows.getParallelism();
    if (operation.equals("upsert")) {
      // Not keyBy, whose sort in a batch job would lose the order of a key's rows.
      SinkPlan.Picker key = plan.picker(layout.key());
      KeySelector<RowData, Integer> hash = row -> key.valuesOf(row).hashCode();
      int groups = KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM;
      rows = shuffle(rows, new KeyGroupStreamPartitioner<>(hash, groups));
    }
    var staged = rows.transform("Parka: stage", BasicTypeInfo.STRING_TYPE_INFO, new Stager(plan));
    staged.getTransformation().setParallelism(inputTasks, false);
    definition.options().getOptional(ParkaOptions.WRITE_TASKS).ifPresent(staged::setParallelism);
    names.generateUid("parka-stage").ifPresent(staged::uid);

    // A barrier that overtook names would split a checkpoint's rows between two commits.
    var toOne = new GlobalPartitioner<String>();
    toOne.disableUnalignedCheckpoints();
    var committed =
        shuffle(staged, toOne)
            .transform("Parka: commit", BasicTypeInfo.VOID_TYPE_INFO, new Committer(plan))
            .forceNonParallel();
    names.generateUid("parka-commit").ifPresent(committed::uid);
    DataStreamSink<Void> end = committed.sinkTo(new DiscardingSink<>()).setParallelism(1);
    names.generateUid("parka-end").ifPresent(end::uid);
    return end.name("Parka: end");
  }

  private static <T> DataStream<T> shuffle(DataStream<T> stream, StreamPartitioner<T> how) {
    return new DataStream<>(
        stream.getExecutionEnvironment(),
        new PartitionTransformation<>(stream.getTransformation(), how));
  }
}
