// `parka stream`: each table's stream runs on a thread of its own.
#include <malloc.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <optional>
#include <thread>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/metrics_server.h"
#include "cli/signals.h"
#include "cli/stream_arguments.h"
#include "cli/stream_status.h"
#include "parka/table.h"
#include "storage/storage.h"

namespace parka::cli {
namespace {

class Streams {
 public:
  explicit Streams(const Arguments& arguments)
      : prints_json_(arguments.Has("--json")), names_tables_(arguments.Has("--config")) {}

  const StreamMetrics& metrics() const { return metrics_; }
  bool has_failed() const { return has_failed_; }

  void Run(const StreamJob& job) {
    const std::string prefix = names_tables_ ? MakeCell(job.table).text + ": " : "";
    const auto fail = [&](const std::string& text) {
      metrics_.CountFailure(job.table);
      Tell("parka: " + prefix + text);
    };
    const StreamCallbacks callbacks{
        .calls = {.note = [&](const std::string& note) { Tell("note: " + prefix + note); }},
        .batch =
            [&](const StreamBatch& batch) {
              metrics_.Count(job.table, batch);
              if (batch.batches > 0)
                Show(prints_json_ ? BatchJsonLine(job.table, batch) : prefix + BatchText(batch));
            },
        .retrying = [&](const Error& error) { fail(Concat(error.what(), "; trying again")); },
        .stopping = Interrupted};
    metrics_.SetRunning(job.table, true);
    try {
      const StreamBatch total = Stream(job.table, job.options, callbacks);
      if (total.batches == 0 && !prints_json_) Show(prefix + "Nothing new.\n");
    } catch (const std::exception& error) {
      has_failed_ = true;
      fail(error.what());
    }
    metrics_.SetRunning(job.table, false);
  }

 private:
  void Tell(const std::string& text) {
    const std::scoped_lock lock(console_);
    Say(text);
  }

  // The rows matter more than the lines about them.
  void Show(const std::string& line) {
    const std::scoped_lock lock(console_);
    std::fwrite(line.data(), 1, line.size(), stdout);
    std::fflush(stdout);
  }

  const bool prints_json_;
  const bool names_tables_;
  StreamMetrics metrics_;
  std::mutex console_;
  std::atomic<bool> has_failed_ = false;
};

// Left alone, Arrow's allocator and the C library's each keep the most that any thread has used,
// which nearly doubles the size of a process that goes from batch to batch.
void ReturnFreedMemory() {
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
#ifdef M_MMAP_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 1 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 4 << 20);  // NOLINT(concurrency-mt-unsafe)
#endif
}

// The job that writes this one's source, unless they feed each other.
std::optional<size_t> FeederOf(const std::vector<StreamJob>& jobs, size_t job) {
  const auto writer_of = [&](size_t reader) -> std::optional<size_t> {
    const auto plain = [](const std::string& path) {
      return (std::filesystem::path(path) / "").lexically_normal();
    };
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (plain(jobs[i].table) == plain(jobs[reader].options.source)) return i;
    }
    return std::nullopt;
  };
  std::optional<size_t> upstream = writer_of(job);
  for (size_t steps = 0; upstream; upstream = writer_of(*upstream)) {
    if (++steps > jobs.size()) return std::nullopt;
  }
  return writer_of(job);
}

Options StoreOptionsOf(const StreamJob& job) {
  Options options = job.options.options;
  std::erase_if(options, [](const auto& option) { return !IsStorageOption(option.first); });
  return options;
}

// Until the feeder has ended or, if it is continuous, has made its table.
void WaitFor(const StreamJob& feeder, const std::atomic<bool>& has_ended) {
  const auto lacks_table = [&] {
    try {
      static_cast<void>(Table::Open(feeder.table, StoreOptionsOf(feeder)));
      return false;
    } catch (const Error& error) {
      return error.code() == ErrorCode::kTableNotFound;
    }
  };
  while (!has_ended && !Interrupted() && (!feeder.options.continuous || lacks_table()))
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

void RunStream(const Arguments& arguments) {
  ReturnFreedMemory();
  const std::vector<StreamJob> jobs = StreamJobsOf(FindCommand("stream"), arguments);
  Streams streams(arguments);
  std::optional<MetricsServer> server;
  if (arguments.Has("--metrics")) {
    server.emplace(arguments.Text("--metrics"), [&] { return streams.metrics().Page(); });
    Say("note: metrics are at " + server->url());
  }
  LetWorkGoOnAfterSignal();
  {
    std::vector<std::atomic<bool>> has_ended(jobs.size());
    std::vector<std::jthread> threads;
    threads.reserve(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      threads.emplace_back([&, i] {
        const std::optional<size_t> feeder = FeederOf(jobs, i);
        if (feeder) WaitFor(jobs[*feeder], has_ended[*feeder]);
        if (!feeder || !Interrupted()) streams.Run(jobs[i]);
        has_ended[i] = true;
      });
    }
  }
  if (streams.has_failed()) throw ReportedFailure();
}

}  // namespace

std::vector<Command> StreamCommands() {
  return {
      {.name = "stream",
       .section = "Streams and catalogs",
       .operands = "TABLE --from SOURCE",
       .operands_min = 0,
       .summary = "Write what is new in Kafka, a folder, a database or a table",
       .details =
           "Each commit records the source's position, so rows arrive exactly once. A missing\n"
           "table is created. Ctrl-C or SIGTERM ends the stream after its batch.",
       .groups = StreamFlags(),
       .examples = {"parka stream orders --from kafka://broker:9092/orders --key id --continuous",
                    "parka stream clicks --from landing/ --op insert",
                    "parka stream --config streams.ini --continuous --metrics 9464"},
       .run = RunStream}};
}

}  // namespace parka::cli
