// A table of a database. The position is Hudi's, the greatest value of a column that has been read.
// Rows may yet come with that same value, so those that have it are read again, and told by marks.
#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/hashes.h"
#include "ingest/joined_parts.h"
#include "stream/database.h"
#include "stream/source.h"

namespace parka {
namespace {

constexpr std::int64_t kDefaultQueryRows = 200'000;
constexpr std::int64_t kRowsMax = 10'000'000;
// Set in the mark of a row that was read and has since changed, so that it can change back.
constexpr std::uint64_t kGone = 1;

// Without nulls, so that a new column leaves it as it was.
std::uint64_t MarkOf(const arrow::RecordBatch& rows, std::int64_t row) {
  std::uint64_t mark = 0;
  for (int i = 0; i + 1 < rows.num_columns(); ++i) {
    if (rows.column(i)->IsNull(row)) continue;
    mark += XxHash64(TextOfValue(*rows.column(i), row), XxHash64(rows.column_name(i), 0));
  }
  return mark & ~kGone;
}

// Whether a database may hold them equal, as it can 1.5 and 1.50, or a and A. A mistaken yes costs
// only some marks.
bool MayTie(std::string_view a, std::string_view b) {
  const auto plain = [](std::string_view text) {
    text = Trim(text);
    if (text.find('.') != std::string_view::npos) {
      text = text.substr(0, text.find_last_not_of('0') + 1);
      if (text.ends_with('.')) text.remove_suffix(1);
    }
    return text == "-0" ? "0" : ToLower(text);
  };
  return a == b || plain(a) == plain(b);
}

std::string_view ValueOfRow(const arrow::RecordBatch& rows, std::int64_t row) {
  const auto& values = static_cast<const arrow::StringArray&>(*rows.columns().back());
  // SQLite's driver leaves text under some nulls.
  return values.IsNull(row) ? std::string_view() : values.GetView(row);
}

class DatabaseSource final : public Source {
 public:
  explicit DatabaseSource(const SourceContext& context)
      : settings_(context.settings),
        rows_max_(std::min(settings_.batch_rows.value_or(kDefaultQueryRows), kRowsMax)),
        bytes_max_(settings_.batch_bytes.value_or(context.memory_bytes / 8)) {
    DatabaseTable table = Connect();
    const std::string& start = context.resume.start;
    if (!context.resume.position) {
      if (start != "earliest")
        value_ = start == "latest" ? table.GreatestValue().value_or("") : start;
      reads_ties_ = false;
      return;
    }
    value_ = context.resume.position->value;
    const PastMarks past =
        context.resume.read_marks([&](const auto& value) { return MayTie(value, value_); });
    Count(past.marks);
    // Hudi Streamer leaves no marks, and only an upsert can do with reading its rows again.
    reads_ties_ =
        past.floor != value_ || (past.floor_is_hudis && settings_.operation == Operation::kUpsert);
  }

  Fetched Fetch() override {
    Counts unseen = ties_;
    const std::vector<BatchPtr> batches = ReadNewRows(unseen);
    if (batches.empty()) return {};
    const std::string name = "table " + settings_.source_table;
    const std::string last(ValueOfRow(*batches.back(), batches.back()->num_rows() - 1));
    Fetched fetched{.name = name};
    if (!MayTie(value_, last)) {
      ties_.clear();
    } else if (is_caught_up_) {
      for (const auto& [mark, count] : unseen)
        fetched.marks.insert(fetched.marks.end(), std::max<std::int64_t>(count, 0), mark | kGone);
    }
    if (std::exchange(value_, last) != last) reads_ties_ = true;
    std::vector<InputPart> parts;
    for (const BatchPtr& rows : batches) {
      for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
        if (MayTie(ValueOfRow(*rows, row), last)) fetched.marks.push_back(MarkOf(*rows, row));
      }
      const auto name_row = [rows, name, column = settings_.column](std::int64_t row) {
        return Concat(name, ", the row where ", column, " is ", Quote(ValueOfRow(*rows, row)));
      };
      parts.push_back(
          PartOfBatches(name, {{Unwrap(rows->RemoveColumn(rows->num_columns() - 1)), name_row}}));
    }
    Count(fetched.marks);
    fetched.read = [name, parts](const SourceHints&) {
      return Fetched::Changes{JoinParts(name, {}, [parts](const auto&) { return parts; })};
    };
    return fetched;
  }

  Position position() const override { return {value_}; }
  bool is_caught_up() const override { return is_caught_up_; }

 private:
  using Counts = std::unordered_map<std::uint64_t, std::int64_t>;  // of rows, by mark

  void Count(const Marks& marks) {
    for (const std::uint64_t mark : marks) ties_[mark & ~kGone] += (mark & kGone) != 0 ? -1 : 1;
    std::erase_if(ties_, [](const auto& entry) { return entry.second <= 0; });
  }

  // For each batch, which so has the columns of its time and holds nothing in between.
  DatabaseTable Connect() const {
    return {settings_.source, settings_.source_table, settings_.column};
  }

  // Takes from `unseen` the rows that it passes over.
  std::vector<BatchPtr> ReadNewRows(Counts& unseen) {
    std::int64_t asked = rows_max_;
    for (const auto& [mark, count] : ties_) asked += count;
    std::vector<BatchPtr> batches;
    std::int64_t rows_read = 0;
    std::int64_t rows_kept = 0;
    std::int64_t bytes = 0;
    const auto has_room = [&] { return rows_kept < rows_max_ && bytes < bytes_max_; };
    const std::optional<std::string> from = value_.empty() ? std::nullopt : std::optional(value_);
    Connect().Read({from, reads_ties_, asked}, [&](const BatchPtr& rows) {
      std::vector<std::int32_t> kept;
      const std::int64_t row_bytes = ByteSize(*rows) / std::max<std::int64_t>(rows->num_rows(), 1);
      for (std::int32_t row = 0; row < rows->num_rows() && has_room(); ++row) {
        if (!unseen.empty() && MayTie(ValueOfRow(*rows, row), value_)) {
          const auto seen = unseen.find(MarkOf(*rows, row));
          if (seen != unseen.end() && seen->second-- > 0) continue;
        }
        kept.push_back(row);
        ++rows_kept;
        bytes += row_bytes;
      }
      rows_read += rows->num_rows();
      if (!kept.empty()) batches.push_back(TakeRows(rows, kept));
      return has_room();
    });
    is_caught_up_ = has_room() && rows_read < asked;
    return batches;
  }

  const StreamSettings& settings_;
  const std::int64_t rows_max_;
  const std::int64_t bytes_max_;
  std::string value_;  // empty before the first that is not null
  bool reads_ties_ = true;
  Counts ties_;  // that were read
  bool is_caught_up_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenDatabaseSource(const SourceContext& context) {
  return std::make_unique<DatabaseSource>(context);
}

}  // namespace parka
