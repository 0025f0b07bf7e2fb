import static java.nio.file.StandardOpenOption.CREATE;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.checkpoint.ListCheckpointed;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.SourceFunction;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.ExceptionUtils;

/** A mini-cluster and its client, which answers one JSON request a line. See cluster.py. */
@SuppressWarnings("deprecation")
public final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int TASK_MANAGERS = 2;
  // How many rows Slowly has let through.
  private static final AtomicInteger PROGRESS = new AtomicInteger();
  private static final AtomicBoolean SLOW = new AtomicBoolean();

  private final MiniCluster cluster;
  private final List<Object> followed = new CopyOnWriteArrayList<>();
  private StreamExecutionEnvironment streams;
  private StreamTableEnvironment tables;
  private int killed;

  /** The lines of a growing file: an event, "end" or "fail". FILE.sent counts the events. */
  public static final class Events implements SourceFunction<Row>, ListCheckpointed<Integer> {
    private final String file;
    private int sent;
    private volatile boolean cancelled;

    Events(String file) {
      this.file = file;
    }

    @Override
    public void run(SourceContext<Row> context) throws Exception {
      while (!cancelled) {
        // In place and at one width, so that a reader never finds it empty.
        Files.writeString(Path.of(file + ".sent"), "%09d".formatted(sent), CREATE);
        String[] lines = Files.readString(Path.of(file)).split("\n", -1);
        while (sent < lines.length - 1) {
          JsonNode event = JSON.readTree(lines[sent]);
          if (event.asText().equals("end")) {
            return;
          }
          if (event.asText().equals("fail")) {
            throw new IllegalStateException("the source was told to fail");
          }
          RowKind kind =
              Arrays.stream(RowKind.values())
                  .filter(each -> each.shortString().equals(event.get(0).asText()))
                  .findAny()
                  .orElseThrow();
          JsonNode row = event.get(1);
          synchronized (context.getCheckpointLock()) {
            context.collect(
                Row.ofKind(
                    kind,
                    row.get("id").asLong(),
                    row.get("city").asText(),
                    row.get("ts").asLong(),
                    row.get("fare").asLong()));
            sent++;
          }
        }
        Thread.sleep(20);
      }
    }

    @Override
    public void cancel() {
      cancelled = true;
    }

    @Override
    public List<Integer> snapshotState(long checkpoint, long time) {
      return List.of(sent);
    }

    @Override
    public void restoreState(List<Integer> state) {
      sent = state.get(0);
    }
  }

  /** Holds each row up, until the test asks it to hurry. */
  public static final class Slowly extends ScalarFunction {
    public Long eval(Long value) throws InterruptedException {
      Thread.sleep(SLOW.get() ? 50 : 0);
      PROGRESS.incrementAndGet();
      return value;
    }
  }

  private Driver(Configuration settings) throws Exception {
    cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .setNumTaskManagers(TASK_MANAGERS)
                .setNumSlotsPerTaskManager(1)
                .build());
    cluster.start();
  }

  public static void main(String[] arguments) throws Exception {
    var replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    var driver = new Driver(settingsOf(JSON.readTree(arguments[0])));
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      var reply = new HashMap<String, Object>();
      try {
        reply.put("result", driver.answer(JSON.readTree(line)));
      } catch (Throwable failure) {
        reply.put("error", ExceptionUtils.stringifyException(failure));
      }
      replies.println(JSON.writeValueAsString(reply));
    }
    System.exit(0);
  }

  private Object answer(JsonNode request) throws Exception {
    String text = request.path("text").asText();
    JobID job = request.has("job") ? JobID.fromHexString(request.get("job").asText()) : null;
    var format = SavepointFormatType.CANONICAL;
    return switch (request.get("call").asText()) {
      case "port" -> cluster.getRestAddress().get().getPort();
      case "session" -> session(settingsOf(request.get("settings")));
      case "events" -> events(text, request.get("appends").asBoolean());
      case "rows" -> rows(tables.executeSql(text), new ArrayList<>());
      case "start" -> jobOf(tables.executeSql(text));
      case "follow" -> follow(tables.executeSql(text));
      case "followed" -> followed;
      case "progress" -> PROGRESS.get();
      case "hurry" -> SLOW.getAndSet(false);
      case "checkpoint" -> cluster.triggerCheckpoint(job).get();
      case "savepoint" -> cluster.triggerSavepoint(job, text, false, format).get();
      case "stop" -> cluster.stopWithSavepoint(job, text, false, format).get();
      case "cancel" -> cancel(job);
      case "wait" -> await(job);
      case "kill" -> kill();
      case "reset" -> reset();
      default -> throw new IllegalArgumentException(request.toString());
    };
  }

  private Object session(Configuration settings) {
    streams = StreamExecutionEnvironment.getExecutionEnvironment(settings);
    tables =
        StreamTableEnvironment.create(
            streams, EnvironmentSettings.newInstance().withConfiguration(settings).build());
    tables.createTemporarySystemFunction("slowly", Slowly.class);
    PROGRESS.set(0);
    SLOW.set(true);
    return null;
  }

  private Object events(String file, boolean appends) {
    String[] names = {"id", "city", "ts", "fare"};
    var type = Types.ROW_NAMED(names, Types.LONG, Types.STRING, Types.LONG, Types.LONG);
    var schema = Schema.newBuilder().column("id", "BIGINT NOT NULL");
    schema.column("city", "STRING").column("ts", "BIGINT").column("fare", "BIGINT");
    var rows = streams.addSource(new Events(file), type);
    tables.createTemporaryView(
        "events",
        appends
            ? tables.fromChangelogStream(rows, schema.build(), ChangelogMode.insertOnly())
            : tables.fromChangelogStream(rows, schema.primaryKey("id").build()));
    return null;
  }

  private Object follow(TableResult result) {
    followed.clear();
    // It ends with an exception, when the job is cancelled.
    new Thread(() -> rows(result, followed)).start();
    return jobOf(result);
  }

  private Object await(JobID job) throws Exception {
    cluster.requestJobResult(job).get().toJobExecutionResult(Driver.class.getClassLoader());
    return null;
  }

  private Object cancel(JobID job) throws Exception {
    cluster.cancelJob(job).get();
    cluster.requestJobResult(job).get();
    return null;
  }

  /** Replaces the older task manager. */
  private Object kill() throws Exception {
    cluster.terminateTaskManager(killed++).get();
    cluster.startTaskManager();
    return null;
  }

  private Object reset() throws Exception {
    for (var job : cluster.listJobs().get()) {
      if (!job.getJobState().isGloballyTerminalState()) {
        cancel(job.getJobId());
      }
    }
    return null;
  }

  private static String jobOf(TableResult result) {
    return result.getJobClient().orElseThrow().getJobID().toHexString();
  }

  private static List<Object> rows(TableResult result, List<Object> rows) {
    result.collect().forEachRemaining(r -> rows.add(List.of(r.getKind().shortString(), plain(r))));
    return rows;
  }

  private static Object plain(Object value) {
    if (value instanceof Row row) {
      return IntStream.range(0, row.getArity()).mapToObj(i -> plain(row.getField(i))).toList();
    }
    if (value instanceof Object[] items) {
      return Arrays.stream(items).map(Driver::plain).toList();
    }
    if (value instanceof Map<?, ?> map) {
      var entries = new HashMap<>();
      map.forEach((key, item) -> entries.put(key, plain(item)));
      return entries;
    }
    if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    }
    boolean isJson = value instanceof Boolean || value instanceof Number;
    return value == null || isJson && !(value instanceof BigDecimal) ? value : value.toString();
  }

  private static Configuration settingsOf(JsonNode values) {
    var settings = new Configuration();
    values.fields().forEachRemaining(v -> settings.setString(v.getKey(), v.getValue().asText()));
    return settings;
  }
}
