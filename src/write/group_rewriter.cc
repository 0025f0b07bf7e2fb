#include "write/group_rewriter.h"

#include <arrow/compare.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "format/orc/orc_format.h"
#include "merge/merged_slice.h"
#include "write/base_file_writer.h"
#include "write/cdc_writer.h"
#include "write/partial_rows.h"

namespace parka {
namespace {

// Row groups this small are always merged with new rows.
constexpr std::int64_t kTinyRowGroupRows = 2'048;
// Splicing holds whole columns, so a changed row group this many times the target is split instead.
constexpr std::int64_t kOversizeFactor = 4;

template <typename Change>
std::span<const Change> Between(const std::vector<Change>& changes, std::int64_t begin,
                                std::int64_t end) {
  return {std::ranges::lower_bound(changes, begin, {}, &RowChange::position),
          std::ranges::lower_bound(changes, end, {}, &RowChange::position)};
}

template <typename Change>
std::vector<std::int32_t> RowsOf(std::span<const Change> changes, std::int64_t begin) {
  std::vector<std::int32_t> rows;
  rows.reserve(changes.size());
  for (const Change& change : changes)
    rows.push_back(static_cast<std::int32_t>(change.position - begin));
  return rows;
}

bool AlreadyHolds(const BatchPtr& column, const ColumnEdit& edit) {
  static const auto exactly = arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false);
  return TakeRows(column, edit.rows)->column(0)->Equals(*edit.values, exactly);
}

class Rewriter {
 public:
  Rewriter(WriteContext& context, const StagedRows& staged, const GroupPlan& plan,
           std::span<const RowRef> inserts)
      : context_(context),
        staged_(staged),
        plan_(plan),
        inserts_(inserts),
        schema_(context.snapshot().stored_schema()),
        slice_(context.snapshot(), plan.slice, *schema_, context.executor()),
        bloom_rows_(context.snapshot(), slice_.base(), KeepsKeys()) {}

  void Run(CdcMode cdc_mode) {
    std::vector<std::span<const RowRef>> new_groups = staged_.CutIntoRowGroups(plan_.inserts);
    const size_t own_groups = new_groups.size();
    std::ranges::copy(staged_.CutIntoRowGroups(inserts_), std::back_inserter(new_groups));
    const int tail = new_groups.size() == 1 ? TailStart(std::ssize(new_groups[0])) : slice_.parts();
    BaseFileWriter writer(context_, plan_.slice.group.partition);
    if (plan_.slice.base || !plan_.slice.logs.empty()) {
      writer.Continue(plan_, LogsAddKeys() ? nullptr : slice_.base());
      if (cdc_mode != CdcMode::kNone) {
        writer.AfterClosing([this, cdc_mode](WriteStat& stat) {
          WriteCdcLog(context_, cdc_mode, {staged_, plan_, inserts_, slice_}, stat);
        });
      }
    } else {
      writer.Begin(plan_.slice.group.file_id);
    }
    KeepRevivedLogOnlyRows(writer);

    // Row groups are encoded on any thread, and then written in order.
    using Write = std::function<void()>;
    Sequencer<Write> in_order([](const Write& write) { write(); });
    context_.executor().ParallelFor(tail + new_groups.size(), [&](size_t job) {
      if (std::cmp_less(job, tail)) {
        in_order.Put(job, [&writer, groups = RewritePart(static_cast<int>(job))]() mutable {
          for (EncodedRowGroup& group : groups) writer.Keep(std::move(group));
        });
      } else if (tail < slice_.parts()) {
        in_order.Put(job, [&, group = MergeTail(tail, new_groups[0])]() mutable {
          writer.Keep(std::move(group), std::ssize(new_groups[0]));
        });
      } else {
        const BatchPtr rows = staged_.Gather(new_groups[job - tail]);
        const bool is_own = job - tail < own_groups;
        in_order.Put(job, [&writer, is_own, group = context_.EncodeNew(*rows)]() mutable {
          const std::int64_t added = group.rows;
          is_own ? writer.Keep(std::move(group), added) : writer.Add(std::move(group));
        });
      }
    });
    writer.Close();
  }

 private:
  bool LogsAddKeys() const { return slice_.logs() && slice_.logs()->log_only_rows() > 0; }
  bool KeepsKeys() const {
    return inserts_.empty() && plan_.inserts.empty() && plan_.revived == 0 && !LogsAddKeys();
  }

  // The first of the trailing parts to encode again together with the new rows. Taking a part only
  // while it is no larger than what follows keeps row groups few, and each row's copies too.
  int TailStart(std::int64_t rows) const {
    std::int64_t bytes = 0;
    int part = slice_.parts();
    for (; part > 0 && slice_.RowsIn(part - 1) <= std::max(rows, kTinyRowGroupRows); --part) {
      rows += slice_.RowsIn(part - 1);
      bytes += slice_.IsRowGroup(part - 1) ? slice_.base()->RawBytesIn(part - 1) : 0;
      if (rows > context_.settings().row_group_rows || bytes > context_.settings().row_group_bytes)
        break;
    }
    return part;
  }

  BatchPtr Stamped(std::span<const RowRef> refs) const {
    return context_.Stamp(*staged_.Gather(refs), "", "");
  }

  // Without the columns that an update leaves as they are.
  BatchPtr NewVersions(std::span<const RowChange> updates) const {
    return Stamped(StagedRefsOf(updates));
  }

  // The deleted rows of a range, by the logs or by this write, that this write does not bring back.
  std::vector<std::int32_t> Removed(std::int64_t begin, std::int64_t end) const {
    std::vector<std::int32_t> still_deleted;
    std::ranges::set_difference(slice_.DeletedIn(begin, end),
                                RowsOf(Between(plan_.updates, begin, end), begin),
                                std::back_inserter(still_deleted));
    std::vector<std::int32_t> removed;
    std::ranges::set_union(still_deleted, RowsOf(Between(plan_.deletes, begin, end), begin),
                           std::back_inserter(removed));
    return removed;
  }

  // Calls `visit` with the part's rows as they are after this write.
  void ReadChanged(int part, const std::function<void(BatchPtr)>& visit) const {
    slice_.Read(part, schema_, [&](BatchPtr rows, std::int64_t begin) {
      const std::int64_t end = begin + rows->num_rows();
      if (const auto updates = Between(plan_.updates, begin, end); !updates.empty()) {
        const BatchPtr versions = NewVersions(updates);
        const std::vector<std::int32_t> targets = RowsOf(updates, begin);
        arrow::ArrayVector columns = rows->columns();
        for (int i = 0; i < schema_->num_fields(); ++i) {
          const ArrayPtr values = versions->GetColumnByName(schema_->field(i)->name());
          if (values && IsEdited(i)) columns[i] = Replace(columns[i], targets, *values);
        }
        rows = arrow::RecordBatch::Make(schema_, end - begin, std::move(columns));
      }
      visit(WithoutRows(rows, Removed(begin, end)));
      return true;
    });
  }

  static bool IsEdited(int column) {
    return column < WriteContext::kRecordKey || column > WriteContext::kFileName;
  }

  std::vector<EncodedRowGroup> RewritePart(int part) const {
    const std::int64_t begin = slice_.Start(part);
    const std::int64_t end = slice_.Start(part + 1);
    const std::int64_t removed = std::ssize(Removed(begin, end));
    std::vector<EncodedRowGroup> groups;
    if (removed == end - begin) return groups;
    if (removed == 0 && slice_.IsRowGroup(part) && !MustSplit(part)) {
      groups.push_back(Splice(part));
    } else {
      ReadChanged(part,
                  [&](const BatchPtr& rows) { groups.push_back(context_.EncodeStored(*rows)); });
    }
    return groups;
  }

  bool MustSplit(int part) const {
    const std::int64_t begin = slice_.Start(part);
    const std::int64_t end = slice_.Start(part + 1);
    const Settings& settings = context_.settings();
    const bool changed = !Between(plan_.updates, begin, end).empty() ||
                         (slice_.logs() && !slice_.logs()->Between(begin, end).empty());
    // The stripes of other ORC writers are decoded even if nothing in them changes.
    return (changed || !context_.copies_chunks()) &&
           (end - begin > kOversizeFactor * settings.row_group_rows ||
            slice_.base()->RawBytesIn(part) > kOversizeFactor * settings.row_group_bytes);
  }

  EncodedRowGroup Splice(int part) const {
    const BaseFile& base = *slice_.base();
    const std::int64_t begin = slice_.Start(part);
    const std::int64_t end = slice_.Start(part + 1);
    const std::span<const RowChange> updates = Between(plan_.updates, begin, end);
    const BatchPtr versions = updates.empty() ? nullptr : NewVersions(updates);
    const std::optional<std::string> key_column = context_.snapshot().keys().IntegerKeyColumn();

    std::vector<ArrayPtr> changed(schema_->num_fields());
    std::vector<EncodedColumn> copied(schema_->num_fields());
    for (int i = 0; i < schema_->num_fields(); ++i) {
      if (i == WriteContext::kPartitionPath || i == WriteContext::kFileName) continue;
      const FieldPtr& field = schema_->field(i);
      std::vector<ColumnEdit> edits;
      if (IsEdited(i) && field->name() != key_column) {
        if (slice_.logs()) edits.push_back(slice_.logs()->EditOf(*field, begin, end));
        if (ArrayPtr values = versions ? versions->GetColumnByName(field->name()) : nullptr)
          edits.push_back({RowsOf(updates, begin), std::move(values)});
        std::erase_if(edits, [](const ColumnEdit& edit) { return edit.rows.empty(); });
      }

      std::optional<EncodedColumn> chunks =
          context_.copies_chunks() ? base.Chunks(part, context_.encoder().parquet_schema(), i)
                                   : OrcChunks(base, part, context_.format(), i);
      BatchPtr decoded;
      const auto decode = [&] {
        return decoded ? decoded : decoded = base.ReadAll(part, arrow::schema({field}));
      };
      if (chunks && std::ranges::all_of(edits, [&](const ColumnEdit& edit) {
            return arrow::is_nested(field->type()->id()) || !context_.copies_chunks()
                       ? AlreadyHolds(decode(), edit)
                       : base.Holds(part, *field, edit.rows, *edit.values);
          })) {
        copied[i] = std::move(*chunks);
        continue;
      }
      changed[i] = decode()->column(0);
      for (const ColumnEdit& edit : edits)
        changed[i] = Replace(changed[i], edit.rows, *edit.values);
    }

    EncodedRowGroup group = context_.format().Encode(changed, end - begin);
    for (size_t i = 0; i < copied.size(); ++i) {
      if (!changed[i]) group.columns[i] = std::move(copied[i]);
    }
    group.bloom_row = bloom_rows_.Of(part);
    return group;
  }

  EncodedRowGroup MergeTail(int tail, std::span<const RowRef> inserts) const {
    std::vector<BatchPtr> batches;
    for (int part = tail; part < slice_.parts(); ++part) {
      ReadChanged(part, [&](BatchPtr rows) { batches.push_back(std::move(rows)); });
    }
    batches.push_back(Stamped(inserts));
    return context_.EncodeStored(*ConcatenateRows(schema_, batches));
  }

  // Keys that only the logs held, and had deleted, have no row in any part to replace.
  void KeepRevivedLogOnlyRows(BaseFileWriter& writer) const {
    std::vector<RowRef> refs;
    for (const RowChange& update : Between(plan_.updates, slice_.Start(slice_.parts()),
                                           std::numeric_limits<std::int64_t>::max())) {
      refs.push_back(update.row);
    }
    for (const std::span<const RowRef> group : staged_.CutIntoRowGroups(refs)) {
      writer.Keep(context_.EncodeNew(*staged_.Gather(group)));
    }
  }

  WriteContext& context_;
  const StagedRows& staged_;
  const GroupPlan& plan_;
  const std::span<const RowRef> inserts_;
  const SchemaPtr schema_;
  const MergedSlice slice_;
  const CopiedBloomRows bloom_rows_;
};

}  // namespace

void RewriteGroup(WriteContext& context, const StagedRows& staged, const GroupPlan& plan,
                  std::span<const RowRef> inserts, CdcMode cdc_mode) {
  Rewriter(context, staged, plan, inserts).Run(cdc_mode);
}

}  // namespace parka
