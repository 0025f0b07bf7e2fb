#include "write/log_writer.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "format/avro/arrow_schema.h"
#include "format/log_block.h"
#include "format/log_content.h"
#include "format/meta_columns.h"
#include "merge/base_lookup.h"

namespace parka {
namespace {

constexpr size_t kDeletesPerBlock = size_t{1} << 18U;

// In version 6 a log is named after its slice, which a pending compaction has already ended.
LogFileName NextLogName(const WriteContext& context, const FileSlice& slice) {
  const Timeline& timeline = context.snapshot().table().timeline();
  LogFileName name{slice.group.file_id, context.transaction().time(), 1, kWriteToken};
  if (timeline.layout().has_completion_times) return name;
  name.instant = slice.instant();
  if (!slice.logs.empty()) name.instant = slice.logs.back().name.instant;
  if (const auto plan = timeline.compacting().find(slice.group);
      plan != timeline.compacting().end()) {
    name.instant = std::max(name.instant, plan->second);
  }
  for (const LogFile& log : slice.logs) {
    if (log.name.instant == name.instant)
      name.version = std::max(name.version, log.name.version + 1);
  }
  return name;
}

template <typename Builder>
ArrayPtr OrderingOf(std::span<const RowDelete> deletes) {
  Builder builder;
  for (const RowDelete& row : deletes) {
    Check(builder.Append(static_cast<Builder::value_type>(row.ordering)));
  }
  return Unwrap(builder.Finish());
}

class BlockEncoder {
 public:
  BlockEncoder(WriteContext& context, const StagedRows& staged, const GroupPlan& plan)
      : context_(context),
        staged_(staged),
        plan_(plan),
        schema_(avro::AddMetaColumns(context.snapshot().avro_schema())) {
    const auto in_base = [&](const auto& changes) {
      return changes.empty() || changes.back().position < plan.base_rows;
    };
    with_positions_ = context.snapshot().table().timeline().layout().has_completion_times &&
                      in_base(plan.updates) && in_base(plan.deletes);
  }

  LogBlock Data(std::span<const RowChange> updates) const {
    const FileGroupId& group = plan_.slice.group;
    const BatchPtr rows =
        context_.Stamp(*staged_.Gather(RefsOf(updates)), group.partition, group.file_id);
    LogBlock block = Start(updates);
    const bool parquet = context_.settings().parquet_log_blocks;
    block.type = parquet ? LogBlockType::kParquetData : LogBlockType::kAvroData;
    block.content =
        parquet ? context_.encoder().EncodeFile(*rows) : EncodeAvroBlock(*rows, schema_);
    return block;
  }

  // Under event time a delete carries an ordering value where Hudi can compare one safely: the key
  // can then be logged again later, which after a plain delete it cannot.
  LogBlock Deletes(std::span<const RowDelete> deletes) const {
    const Snapshot& snapshot = context_.snapshot();
    std::vector<std::string> key_columns = snapshot.keys().key_fields();
    key_columns.emplace_back(kRecordKeyColumn);
    DeletedKeys keys{.keys = context_.RecordKeysOf(*staged_.Gather(
                         RefsOf(deletes), SelectColumns(*staged_.schema(), key_columns)))};
    const TypePtr type = IntegerOrderingType(snapshot);
    if (type && snapshot.table().config().merge_rules().event_time) {
      keys.ordering = {type->id() == arrow::Type::INT32 ? OrderingOf<arrow::Int32Builder>(deletes)
                                                        : OrderingOf<arrow::Int64Builder>(deletes)};
    }
    LogBlock block = Start(deletes);
    block.type = LogBlockType::kDelete;
    block.content = EncodeDeleteBlock(keys, plan_.slice.group.partition);
    return block;
  }

  template <typename Change>
  static std::vector<RowRef> RefsOf(std::span<const Change> changes) {
    std::vector<RowRef> refs(changes.size());
    std::ranges::transform(changes, refs.begin(), &RowChange::row);
    return refs;
  }

 private:
  template <typename Change>
  LogBlock Start(std::span<const Change> changes) const {
    LogBlock block{.headers = {{LogHeader::kInstantTime, context_.transaction().time()},
                               {LogHeader::kSchema, schema_}}};
    if (with_positions_ && plan_.slice.base) {
      std::vector<std::int64_t> positions(changes.size());
      std::ranges::transform(changes, positions.begin(), &RowChange::position);
      block.headers[LogHeader::kRecordPositions] = EncodeRecordPositions(positions);
      block.headers[LogHeader::kBaseInstantOfPositions] = plan_.slice.base->instant;
    }
    return block;
  }

  WriteContext& context_;
  const StagedRows& staged_;
  const GroupPlan& plan_;
  const std::string schema_;
  bool with_positions_;
};

}  // namespace

void WriteLog(WriteContext& context, const StagedRows& staged, const GroupPlan& plan) {
  const FileSlice& slice = plan.slice;
  const bool one_writer = context.snapshot().table().timeline().layout().has_completion_times;
  const LogFileName name = NextLogName(context, slice);
  WriteStat stat{.partition = slice.group.partition,
                 .file_id = slice.group.file_id,
                 .path = slice.PathOf(name),
                 .prev_commit = name.instant,
                 .writes = std::ssize(plan.updates),
                 .inserts = plan.revived,
                 .updates = std::ssize(plan.updates) - plan.revived,
                 .deletes = std::ssize(plan.deletes)};
  WriteStat::Log& log_stat = stat.log.emplace(WriteStat::Log{.version = name.version});
  if (!one_writer) {
    if (slice.base && slice.base->instant == name.instant)
      log_stat.base_file = slice.base->ToString();
    for (const LogFile& log : slice.logs) {
      if (log.name.instant == name.instant) log_stat.files.push_back(log.name.ToString());
    }
  }
  log_stat.files.push_back(name.ToString());

  std::vector<std::span<const RowChange>> data_blocks;
  std::span<const RowChange> rest = plan.updates;
  const std::vector<RowRef> refs = BlockEncoder::RefsOf(rest);
  for (const std::span<const RowRef> group : staged.CutIntoRowGroups(refs)) {
    data_blocks.push_back(rest.first(group.size()));
    rest = rest.subspan(group.size());
  }
  const size_t delete_blocks = (plan.deletes.size() + kDeletesPerBlock - 1) / kDeletesPerBlock;

  const auto file = context.transaction().CreateFile(
      stat.partition, name.ToString(), one_writer ? MarkerType::kCreate : MarkerType::kAppend);
  Sequencer<LogBlock> in_order([&](const LogBlock& block) {
    for (const BufferPtr& piece : FrameLogBlock(block)) {
      file->Write(std::string_view(*piece));
      stat.bytes += piece->size();
    }
  });
  const BlockEncoder encoder(context, staged, plan);
  context.executor().ParallelFor(data_blocks.size() + delete_blocks, [&](size_t job) {
    if (job < data_blocks.size()) return in_order.Put(job, encoder.Data(data_blocks[job]));
    const auto deletes =
        std::span(plan.deletes).subspan((job - data_blocks.size()) * kDeletesPerBlock);
    in_order.Put(job, encoder.Deletes(deletes.first(std::min(deletes.size(), kDeletesPerBlock))));
  });
  file->Close();
  context.AddStat(std::move(stat));
}

}  // namespace parka
