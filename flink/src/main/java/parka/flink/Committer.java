package parka.flink;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Writes the staged rows of each completed checkpoint, as one commit.
 *
 * <p>The commit records the checkpoint's number under the name of a feed, which tells a restored
 * committer what is written already. Each attempt has a feed of its own, so that numbers which
 * recur, as they do after a return to an old savepoint, are never taken for each other. A last
 * commit that no checkpoint follows is recorded under a feed of the job.
 */
final class Committer extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<String, Void>, BoundedOneInput {
  private static final long serialVersionUID = 1;
  private static final String FEED_PREFIX = "parka.flink.";

  /** Staged rows that belong to a checkpoint. */
  private record Piece(String feed, long checkpoint, String name) {
    static Piece parse(String text) {
      String[] parts = text.split(" ");
      return new Piece(parts[0], Long.parseLong(parts[1]), parts[2]);
    }

    String format() {
      return feed + " " + checkpoint + " " + name;
    }
  }

  private final SinkPlan plan;

  private transient Table table;
  private transient String owner;
  private transient String feed;
  // Whether an earlier attempt made that last commit, so that every row that comes is a repeat.
  private transient boolean hasEnded;
  private transient ListState<String> state;
  private transient List<Piece> sealed;
  private transient List<String> arrived; // since the last barrier
  // What was staged when this attempt began. Its own stagers name theirs before the first barrier,
  // since no checkpoint starts until every task runs; the rest is from failed attempts.
  private transient Set<String> strays;

  Committer(SinkPlan plan) {
    this.plan = plan;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    table = Table.open(plan.table());
    owner = plan.owner(getRuntimeContext());
    feed = FEED_PREFIX + UUID.randomUUID();
    hasEnded = !endsWithCheckpoint() && !table.checkpoint(FEED_PREFIX + owner).isEmpty();
    sealed = new ArrayList<>();
    arrived = new ArrayList<>();
    state =
        context
            .getOperatorStateStore()
            .getListState(new ListStateDescriptor<>("pieces", StringSerializer.INSTANCE));
    state.get().forEach(text -> sealed.add(Piece.parse(text)));
    commitThrough(Long.MAX_VALUE);
    strays = new HashSet<>(table.staged(owner));
  }

  @Override
  public void processElement(StreamRecord<String> name) {
    arrived.add(name.getValue());
    strays.remove(name.getValue());
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    seal(feed, context.getCheckpointId());
    state.update(sealed.stream().map(Piece::format).toList());
    table.discard(strays);
    strays.clear();
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    super.notifyCheckpointComplete(checkpointId);
    commitThrough(checkpointId);
  }

  @Override
  public void endInput() {
    // Every stager has finished, so what none has named is from a failed or a speculative attempt.
    strays.addAll(table.staged(owner));
    arrived.forEach(strays::remove);
    sealed.forEach(piece -> strays.remove(piece.name()));
    table.discard(strays);
    strays.clear();

    if (endsWithCheckpoint()) {
      return;
    }
    // One commit, with the rows of checkpoints that have yet to complete, and may never.
    arrived.addAll(0, namesOf(sealed));
    sealed.clear();
    seal(FEED_PREFIX + owner, 1);
    try {
      commitThrough(Long.MAX_VALUE);
    } catch (ParkaException e) {
      if (e.status() == ParkaException.INVALID_INPUT) {
        table.discard(namesOf(sealed));
      }
      throw e;
    }
  }

  @Override
  public void close() throws Exception {
    if (table != null) {
      table.close();
      table = null;
    }
    super.close();
  }

  private boolean endsWithCheckpoint() {
    StreamConfig task = getContainingTask().getConfiguration();
    return task.isCheckpointingEnabled()
        && task.getConfiguration().get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH);
  }

  private void seal(String feedName, long checkpoint) {
    arrived.forEach(name -> sealed.add(new Piece(feedName, checkpoint, name)));
    arrived.clear();
  }

  /** The sealed pieces are all of one feed, and in the order of their checkpoints. */
  private void commitThrough(long checkpoint) {
    List<Piece> due = sealed.stream().filter(piece -> piece.checkpoint() <= checkpoint).toList();
    if (due.isEmpty()) {
      return;
    }
    Piece last = due.get(due.size() - 1);
    var step = new CApi.Checkpoint();
    step.name = last.feed();
    step.expected = table.checkpoint(last.feed());
    step.value = Long.toString(last.checkpoint());
    long written = step.expected.isEmpty() ? -1 : Long.parseLong(step.expected);
    List<Piece> unwritten = due.stream().filter(piece -> piece.checkpoint() > written).toList();
    if (!unwritten.isEmpty() && !hasEnded) {
      table.writeStaged(plan.operation(), namesOf(unwritten), step);
    }
    table.discard(namesOf(due));
    sealed.subList(0, due.size()).clear();
  }

  private static List<String> namesOf(List<Piece> pieces) {
    return pieces.stream().map(Piece::name).toList();
  }
}
