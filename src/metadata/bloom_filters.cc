#include "metadata/bloom_filters.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "format/meta_columns.h"
#include "metadata/hashed_keys.h"
#include "metadata/index_keeper.h"
#include "table/file_names.h"

namespace parka {
namespace {

// 34 bits a key. Of the files of a million rows that hold none of a batch of 10,000 keys, one in 65
// is read. Hudi's 1e-9 would make footers, which every query reads, 29% larger.
constexpr double kDefaultErrorRate = 1e-7;

BloomRecord FilterFromKeys(const BaseFile& base, const TableChange& change) {
  using std::numbers::ln2;
  const double bits_per_key = 8.0 * kFilterBytesMax / static_cast<double>(base.rows() + 1);
  const double error_rate =
      std::max(BloomErrorRate(change.after->table()), std::exp(-bits_per_key * ln2 * ln2));
  std::vector<std::string> rows(base.row_groups());
  change.executor->ParallelFor(rows.size(), [&](size_t group) {
    rows[group] = BloomRowOf(base, static_cast<int>(group), error_rate);
  });
  const bool lacks_keys = std::ranges::any_of(rows, &std::string::empty);
  return {.type_code = kDynamicBloomType,
          .filter = lacks_keys ? kAllOnesFilter : DynamicBloomText(rows)};
}

std::optional<BloomFilter> ReadableFilter(const BloomRecord& record) {
  try {
    return BloomFilter(record.type_code, record.filter);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Hudi fails on a base file without a record, so even an empty file gets one.
class KeeperOfBloomFilters final : public IndexKeeper {
 public:
  void Apply(const IndexDefinition& /*index*/, const TableChange& change,
             EntrySink& sink) const override {
    const TableState& table = change.after->table();
    // Such files do not say how their keys were spelled.
    if (!table.config().populates_meta_columns()) return;
    change.executor->ParallelFor(change.files.size(), [&](size_t i) {
      const DataFile& file = change.files[i];
      const std::optional<BaseFileName> name = BaseFileName::Parse(file.name);
      if (!name) return;
      const std::unique_ptr<BaseFile> base = BaseFile::Open(table.storage(), file.path());
      std::optional<BloomRecord> record = FooterFilter(*base);
      if (!record || !UsefulFilter(*record)) record = FilterFromKeys(*base, change);
      record->instant = name->instant;
      sink.Put(BloomKey(file.partition, file.name), std::move(*record), {});
    });
  }

  void Forget(const IndexDefinition& /*index*/, const std::vector<DataFile>& files,
              const MetadataReader& /*stored*/, EntrySink& sink) const override {
    for (const DataFile& file : files) {
      if (BaseFileName::Parse(file.name)) sink.Erase(BloomKey(file.partition, file.name), {});
    }
  }

  std::string Fault(std::string_view /*key*/, const Payload& built,
                    const Payload& stored) const override {
    const auto* const real = std::get_if<BloomRecord>(&built);
    const auto* const known = std::get_if<BloomRecord>(&stored);
    // A superseded file keeps its record until it is cleaned.
    if (real == nullptr) return "";
    const std::string file = "a base file of the commit at " + real->instant;
    if (known == nullptr) return file + " has no bloom filter";
    const std::optional<BloomFilter> filter = ReadableFilter(*known);
    if (!filter) return "the bloom filter of " + file + " cannot be read";
    // One of another shape was computed at another error rate, so its bits cannot be compared.
    const bool differs = filter->HasShapeOf(BloomFilter(real->type_code, real->filter)) &&
                         known->filter != real->filter && !filter->PassesEverything();
    return differs ? "the bloom filter of " + file + " is not that of its keys" : "";
  }
};

}  // namespace

double BloomErrorRate(const TableState& table) {
  return table.index_settings().bloom_error_rate.value_or(kDefaultErrorRate);
}

std::optional<BloomRecord> FooterFilter(const BaseFile& base) {
  std::optional<std::string> text = base.KeyValue(footer_key::kFilter);
  if (!text) return std::nullopt;
  return BloomRecord{.type_code = base.KeyValue(footer_key::kFilterType).value_or(kSimpleBloomType),
                     .filter = std::move(*text)};
}

std::optional<BloomFilter> UsefulFilter(const BloomRecord& record) {
  std::optional<BloomFilter> filter = ReadableFilter(record);
  if (filter && filter->PassesEverything()) filter.reset();
  return filter;
}

std::string BloomRowOf(const arrow::Array& record_keys, double error_rate) {
  if (record_keys.null_count() > 0) return "";
  const auto& texts = static_cast<const arrow::StringArray&>(record_keys);
  std::vector<std::string_view> keys(texts.length());
  for (std::int64_t i = 0; i < texts.length(); ++i) keys[i] = texts.GetView(i);
  return BuildBloomRow(keys, error_rate);
}

std::string BloomRowOf(const BaseFile& base, int group, double error_rate) {
  const BatchPtr keys = base.ReadAll(group, arrow::schema({MetaField(kRecordKeyColumn)}));
  return BloomRowOf(*keys->column(0), error_rate);
}

std::string BloomKey(const std::string& partition, const std::string& name) {
  return PartitionHash(partition) + FileHash(name);
}

const IndexKeeper& BloomFiltersKeeper() {
  static const KeeperOfBloomFilters kKeeper;
  return kKeeper;
}

}  // namespace parka
