#include "write/loader.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "base/ordering.h"
#include "write/base_file_writer.h"

namespace parka {
namespace {

// Each holds a file open. Further partitions wait until the input ends.
constexpr size_t kStreamedPartitionsMax = 256;
constexpr std::int64_t kBatchOverheadBytes = 8192;

// The new files of one partition. Row groups may be encoded in any order.
class PartitionStream {
 public:
  PartitionStream(WriteContext& context, const std::string& partition)
      : context_(context),
        writer_(context, partition),
        in_order_([this](EncodedRowGroup group) { writer_.Add(std::move(group)); }) {}

  size_t Reserve() { return reserved_++; }
  void Write(size_t turn, const arrow::RecordBatch& rows) {
    in_order_.Put(turn, context_.EncodeNew(rows));
  }

  // After every reserved turn has been written.
  void Finish(const StagedRows& staged, std::span<const RowRef> rest) {
    const std::vector<std::span<const RowRef>> groups = staged.CutIntoRowGroups(rest);
    context_.executor().ParallelFor(
        groups.size(), [&](size_t i) { Write(reserved_ + i, *staged.Gather(groups[i])); });
    writer_.Close();
  }

 private:
  WriteContext& context_;
  BaseFileWriter writer_;
  Sequencer<EncodedRowGroup> in_order_;
  size_t reserved_ = 0;
};

}  // namespace

void WriteNewGroups(WriteContext& context, const StagedRows& staged, const std::string& partition,
                    std::span<const RowRef> rows) {
  PartitionStream(context, partition).Finish(staged, rows);
}

void StreamToNewGroups(WriteContext& context, IncomingBatch first, Incoming& incoming) {
  Executor& executor = context.executor();
  StagedRows staged(incoming.schema(), context.settings());
  std::map<size_t, PartitionStream> streams;
  TaskGroup encoding(executor);
  for (std::optional batch = std::move(first); batch; batch = incoming.Next()) {
    executor.CheckInterrupted();
    staged.Add(batch->rows, batch->partitions);
    batch.reset();
    for (const size_t partition : staged.filled()) {
      if (!streams.contains(partition) && streams.size() == kStreamedPartitionsMax) continue;
      PartitionStream& stream =
          streams.try_emplace(partition, context, staged.PathOf(partition)).first->second;
      for (DetachedRows& rows : staged.TakeRowGroups(partition)) {
        encoding.Add([&stream, &staged, turn = stream.Reserve(), rows = std::move(rows)]() mutable {
          const BatchPtr gathered = GatherRows(rows.batches, staged.schema(), rows.refs);
          rows = {};
          stream.Write(turn, *gathered);
        });
        encoding.Wait(2 * static_cast<size_t>(executor.threads() - 1));
      }
    }
  }
  encoding.Wait();

  executor.ParallelFor(staged.partitions(), [&](size_t partition) {
    const std::vector<RowRef> rest = staged.RefsOf(partition);
    if (const auto stream = streams.find(partition); stream != streams.end()) {
      stream->second.Finish(staged, rest);
    } else {
      WriteNewGroups(context, staged, staged.PathOf(partition), rest);
    }
  });
}

void StageAll(IncomingBatch first, Incoming& incoming, StagedRows& staged, const Settings& settings,
              Executor& executor) {
  const auto stage = [&staged](std::vector<IncomingBatch>& batches) {
    for (IncomingBatch& batch : batches)
      staged.Add(std::exchange(batch.rows, nullptr), batch.partitions);
  };
  TaskGroup staging(executor);
  std::vector<IncomingBatch> read;
  std::int64_t read_bytes = 0;
  for (std::optional batch = std::move(first); batch; batch = incoming.Next()) {
    executor.CheckInterrupted();
    read_bytes += ByteSize(*batch->rows) + kBatchOverheadBytes;
    read.push_back(std::move(*batch));
    if (read_bytes < settings.memory_bytes / 32) continue;
    staging.Wait();
    staging.Add([&stage, batches = std::exchange(read, {})]() mutable { stage(batches); });
    read_bytes = 0;
  }
  staging.Wait();
  stage(read);
}

void SortRows(const StagedRows& staged, const std::vector<std::string>& paths,
              std::vector<RowRef>& rows) {
  std::vector<OrderingValues> values(staged.batches().size());
  std::vector<bool> known(values.size());
  for (const RowRef row : rows) {
    if (known[row.batch]) continue;
    known[row.batch] = true;
    values[row.batch] = OrderingValues(*staged.batches()[row.batch], paths);
  }
  std::ranges::stable_sort(rows, [&](RowRef a, RowRef b) {
    return values[a.batch].Compare(a.row, values[b.batch], b.row) < 0;
  });
}

}  // namespace parka
