#include "metadata/stats_records.h"

#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "format/calendar.h"
#include "metadata/hashed_keys.h"
#include "metadata/stats_bounds.h"
#include "metadata/stats_files.h"
#include "metadata/stats_text.h"
#include "timeline/instant_time.h"

namespace parka {
namespace {

using arrow::Type;
using Wrapper = StoredBound::Wrapper;

// Parquet's Java writer drops a row group's statistics if its two bounds have 4096 bytes.
constexpr std::int64_t kUnboundedTextBytes = 2048;
// Far above any table, and low enough that sums of counts cannot overflow.
constexpr std::int64_t kCountMax = std::int64_t{1} << 46;

bool HasBounds(const StatsRecord& record) { return record.min.wrapper != Wrapper::kNull; }

bool IsNan(const StoredBound& bound) {
  return (bound.wrapper == Wrapper::kFloat || bound.wrapper == Wrapper::kDouble) &&
         std::isnan(bound.real);
}

// Spark's order has NaN above everything, so that is the greatest value where there is one.
void AddNan(StatsRecord& record, Wrapper wrapper) {
  record.max = {.wrapper = wrapper, .real = std::numeric_limits<double>::quiet_NaN()};
  if (!HasBounds(record)) record.min = record.max;
}

// Hudi takes the bounds of a base file from its footer. It counts a row group that has no
// statistics as all null, and one with a NaN as all zero.
bool MayLackRowGroups(const StatsRecord& record, const arrow::DataType& type) {
  if (IsLogName(record.file_name)) return false;
  if (record.values == 0 || (HasBounds(record) && record.nulls == record.values)) return true;
  const bool is_text = arrow::is_binary_like(type.id()) || type.id() == Type::FIXED_SIZE_BINARY;
  return is_text && record.nulls != 0 &&
         record.raw_bytes.value_or(kUnboundedTextBytes) >= kUnboundedTextBytes;
}

// Whether Hudi's bounds, which are both there, are beyond repair.
bool AreUnusable(const StatsRecord& record, const arrow::DataType& type) {
  switch (type.id()) {
    case Type::BINARY:  // Java compares bytes as signed
    case Type::FIXED_SIZE_BINARY:
      return true;
    case Type::FLOAT:
    case Type::DOUBLE:
      return !IsLogName(record.file_name) && record.min.real <= 0 && !(record.max.real < 0);
    case Type::DATE32:
      return record.min.integer < kFirstGregorianDay;
    case Type::TIMESTAMP:
      // Releases disagree about the unit of a V1 bound in milliseconds.
      if (static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::MILLI) {
        return !record.type_ordinal;
      }
      return record.min.integer < kDayOf1900 * kMillisPerDay * 1000;
    default:
      return false;
  }
}

// Allows for the ways in which Hudi's bounds fall short.
void Loosen(const StatsRecord& record, const TypePtr& type, ValueBounds& bounds) {
  if (!bounds.min || !bounds.max || AreUnusable(record, *type)) {
    bounds.min = bounds.max = nullptr;
  } else if (type->id() == Type::STRING) {
    std::string max = TextAbove(record.max.bytes);
    bounds.min = std::make_shared<arrow::StringScalar>(TextBelow(record.min.bytes));
    bounds.max =
        max < kLastCharacter ? std::make_shared<arrow::StringScalar>(std::move(max)) : nullptr;
  } else if (type->id() == Type::TIMESTAMP && !record.type_ordinal) {
    // Cut to milliseconds, towards zero or downwards.
    const std::int64_t min = record.min.integer;
    const std::int64_t max = record.max.integer;
    if (min % 1000 == 0 && min <= 0) {
      bounds.min = std::make_shared<arrow::TimestampScalar>(min - 999, type);
    }
    if (max % 1000 == 0) {
      bounds.max = max > INT64_MAX - 999
                       ? nullptr
                       : std::make_shared<arrow::TimestampScalar>(max + 999, type);
    }
  }
}

// Whether the bound `known` leaves out the one of `built`, once it is as loose as that would be.
bool FallsShort(const ScalarPtr& known, const StatsRecord& built, Side side, const TypePtr& type) {
  const ScalarPtr real = LoadBound(built, side, type);
  if (!known || !real) return false;
  std::optional<StoredBound> again = StoreBound(*known, side, built.type_ordinal ? 2 : 1);
  if (!again) return false;
  StatsRecord loosened = built;
  (side == Side::kMin ? loosened.min : loosened.max) = std::move(*again);
  const ScalarPtr bound = LoadBound(loosened, side, type);
  return bound && (side == Side::kMin ? IsBelow(*real, *bound) : IsBelow(*bound, *real));
}

}  // namespace

std::string FileSubject(const std::string& partition, const std::string& name) {
  return PartitionHash(partition) + FileHash(name);
}

// By exact keys: a prefix would read the same blocks, and decode superseded files' records too.
void LookUpStats(const MetadataReader& metadata, const IndexDefinition& index,
                 const std::string& column, std::span<const std::string> subjects,
                 const std::function<void(size_t, const StatsRecord&)>& visit) {
  const std::string prefix = ColumnHash(column);
  std::vector<std::string> keys(subjects.size());
  std::unordered_map<std::string_view, size_t> places(subjects.size());
  for (size_t i = 0; i < subjects.size(); ++i) {
    keys[i] = prefix + subjects[i];
    places.emplace(keys[i], i);
  }
  metadata.Lookup(index, keys, [&](std::string_view key, const Payload& payload) {
    const auto& record = std::get<StatsRecord>(payload);
    if (record.column == column) visit(places.at(key), record);
  });
}

std::optional<StatsRecord> MakeStatsRecord(const ColumnSummary& summary, const arrow::Field& column,
                                           int version) {
  BoundForm form = FormOf(*column.type(), version);
  StatsRecord record{.column = column.name(),
                     .values = summary.values,
                     .nulls = summary.nulls,
                     .bytes = 0,
                     .raw_bytes = 0,
                     .is_tight = true,
                     .type_ordinal = form.ordinal,
                     .type_info = std::move(form.info)};
  if (arrow::is_nested(column.type()->id())) {
    // Hudi would take no record, or one without bounds, for a column that matches nothing. Bounds
    // that it cannot convert make it give up skipping for the query instead.
    record.min.wrapper = record.max.wrapper = Wrapper::kBytes;
    record.is_tight = false;
  }
  if (summary.min && summary.max) {
    std::optional<StoredBound> min = StoreBound(*summary.min, Side::kMin, version);
    std::optional<StoredBound> max = StoreBound(*summary.max, Side::kMax, version);
    if (!min || !max) return std::nullopt;
    record.min = std::move(*min);
    record.max = std::move(*max);
  }
  if (summary.may_have_nan) AddNan(record, form.wrapper);
  return record;
}

void StampForPartition(StatsRecord& record, const std::string& partition, const std::string& time) {
  record.of_partition = true;
  record.file_name = partition;
  record.raw_bytes = -1 - ParseInt(time.substr(0, kInstantDigits)).value_or(0);
}

bool IsOwn(const StatsRecord& record) {
  return record.is_tight && (!record.of_partition || record.raw_bytes.value_or(0) < 0);
}

bool AreStampedAlike(const StatsRecord& first, const StatsRecord& second) {
  return IsOwn(first) && IsOwn(second) && first.raw_bytes == second.raw_bytes;
}

std::string StampOf(const StatsRecord& record) {
  return std::to_string(-1 - std::min<std::int64_t>(record.raw_bytes.value_or(-1), -1));
}

bool HasFormOf(const StatsRecord& record, const arrow::DataType& type, int version) {
  if (!HasBounds(record)) return true;
  const BoundForm form = FormOf(type, version);
  return record.min.wrapper == form.wrapper && record.max.wrapper == form.wrapper &&
         record.type_ordinal == form.ordinal && record.type_info == form.info;
}

std::optional<ColumnSummary> SummaryOf(const StatsRecord& record, const TypePtr& type,
                                       int version) {
  ColumnSummary summary{.may_have_nan = IsNan(record.max),
                        .values = record.values.value_or(-1),
                        .nulls = record.nulls.value_or(-1)};
  if (!IsOwn(record) || !HasFormOf(record, *type, version) || summary.nulls < 0 ||
      summary.nulls > summary.values || summary.values > kCountMax) {
    return std::nullopt;
  }
  if (!HasBounds(record) || IsNan(record.min)) return summary;
  summary.min = LoadBound(record, Side::kMin, type);
  summary.max = summary.may_have_nan
                    ? Unwrap(arrow::MakeScalar(type, std::numeric_limits<double>::infinity()))
                    : LoadBound(record, Side::kMax, type);
  return summary.min && summary.max ? std::optional(std::move(summary)) : std::nullopt;
}

// Hudi computes a partition's record from whichever records of its files it finds, so that proves
// nothing.
ValueBounds ProvenBy(const StatsRecord& record, const TypePtr& type) {
  const bool is_own = IsOwn(record);
  ValueBounds bounds;
  if (!record.values || !record.nulls) return bounds;
  if (!is_own && (record.of_partition || MayLackRowGroups(record, *type))) return bounds;
  bounds.may_have_nulls = record.nulls != 0;
  bounds.may_have_values = HasBounds(record) || record.nulls != record.values;
  bounds.min = LoadBound(record, Side::kMin, type);
  bounds.max = LoadBound(record, Side::kMax, type);
  if (!bounds.min || (!bounds.max && !IsNan(record.max)) ||
      (bounds.max && IsBelow(*bounds.max, *bounds.min))) {
    bounds.min = bounds.max = nullptr;
  }
  bounds.may_have_nan = !is_own || !bounds.max;
  if (!is_own) Loosen(record, type, bounds);
  return bounds;
}

std::string StatsFault(const StatsRecord& built, const StatsRecord& stored) {
  if (!built.is_tight) return "";
  const TypePtr type = TypeOfBounds(built);
  const ValueBounds known = ProvenBy(stored, type);
  // A V1 long may be a timestamp, and only the column's type would say in which unit Hudi has it.
  const bool has_same_unit =
      IsOwn(stored) || built.type_ordinal || built.min.wrapper != Wrapper::kLong;
  const char* missed = nullptr;
  if (built.nulls != 0 && !known.may_have_nulls) {
    missed = "its nulls";
  } else if (HasBounds(built) && !known.may_have_values) {
    missed = "its values";
  } else if (IsNan(built.max) && !known.may_have_nan) {
    missed = "its NaN";
  } else if (has_same_unit && FallsShort(known.min, built, Side::kMin, type)) {
    missed = "its least value";
  } else if (has_same_unit && FallsShort(known.max, built, Side::kMax, type)) {
    missed = "its greatest value";
  }
  return missed == nullptr ? ""
                           : Concat("the statistics of column ", Quote(built.column), " in ",
                                    Quote(built.file_name), " leave out ", missed);
}

}  // namespace parka
