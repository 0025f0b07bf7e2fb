#include "scan/key_skipping.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "base/rows.h"
#include "format/meta_columns.h"
#include "merge/key_set.h"
#include "metadata/record_coverage.h"
#include "metadata/record_index.h"
#include "metadata/secondary_index.h"
#include "scan/row_hints.h"
#include "table/key_encoding.h"
#include "table/key_field.h"
#include "table/schema_history.h"

namespace parka {
namespace {

// Each key can cost a block of the index and a page of each column. For more, a scan is quicker.
constexpr size_t kKeysMax = 10'000;

// Nullopt where the query does not name its rows.
using Keys = std::optional<std::vector<std::string>>;

void AppendTexts(const arrow::Array& texts, std::vector<std::string>& out) {
  for (std::int64_t i = 0; i < texts.length(); ++i) {
    out.emplace_back(static_cast<const arrow::StringArray&>(texts).GetView(i));
  }
}

Keys Listed(const ArrayPtr& record_keys) {
  if (!record_keys || std::cmp_greater(record_keys->length(), kKeysMax)) return std::nullopt;
  std::vector<std::string> keys;
  AppendTexts(*record_keys, keys);
  return keys;
}

// In every encoding that the table's writers may have used, which is cheaper than finding out.
std::vector<std::string> RecordKeysOf(const Snapshot& snapshot, const arrow::RecordBatch& rows) {
  std::vector<std::string> keys;
  for (const KeyEncoding& encoding : snapshot.keys().PossibleEncodings()) {
    const KeyGenerator generator(snapshot.table().config().properties(), *snapshot.schema(),
                                 encoding);
    AppendTexts(*generator.RecordKeys(rows, [](std::int64_t) { return "the filter"; }), keys);
  }
  return keys;
}

// Hudi can spell a timestamp in its writer's own zone, which no encoding gives.
bool KnowsEncoding(const Snapshot& snapshot) {
  try {
    FindKeyEncoding(snapshot);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    return false;
  }
}

// Every combination of one value from each of `choices`, except the one that is no key.
BatchPtr CombineChoices(const arrow::FieldVector& fields, const arrow::ArrayVector& choices,
                        std::int64_t combinations) {
  std::vector<std::vector<std::int32_t>> picks(choices.size());
  for (std::int64_t combination = 0; combination < combinations; ++combination) {
    std::int64_t rest = combination;
    bool all_empty = true;
    for (size_t i = 0; i < choices.size(); ++i) {
      const arrow::Array& values = *choices[i];
      picks[i].push_back(static_cast<std::int32_t>(rest % values.length()));
      rest /= values.length();
      all_empty = all_empty && values.type_id() == arrow::Type::STRING &&
                  static_cast<const arrow::StringArray&>(values).value_length(picks[i].back()) == 0;
    }
    if (!all_empty) continue;
    for (std::vector<std::int32_t>& pick : picks) pick.pop_back();
  }
  arrow::ArrayVector columns;
  for (size_t i = 0; i < choices.size(); ++i) columns.push_back(TakeValues(choices[i], picks[i]));
  return arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(picks[0]), std::move(columns));
}

Keys KeysOfPinnedColumns(const ScanPlan& plan) {
  const Snapshot& snapshot = *plan.snapshot;
  if (snapshot.keys().key_fields().empty() || !snapshot.keys().refusal().empty()) return {};
  arrow::FieldVector fields;
  arrow::ArrayVector choices;
  std::int64_t combinations = 1;
  bool has_instant = false;
  for (const std::string& name : snapshot.keys().key_fields()) {
    fields.push_back(snapshot.schema()->GetFieldByName(name));
    if (!fields.back()) return std::nullopt;
    choices.push_back(plan.filter.RequiredValues(*fields.back()));
    if (!choices.back()) return std::nullopt;
    combinations *= choices.back()->length();
    if (std::cmp_greater(combinations, kKeysMax)) return std::nullopt;
    has_instant = has_instant || IsInstant(*fields.back()->type());
  }
  if (has_instant && !KnowsEncoding(snapshot)) return std::nullopt;
  return RecordKeysOf(snapshot, *CombineChoices(fields, choices, combinations));
}

Keys KeysOfLookup(const ScanPlan& plan) {
  Keys keys = Listed(plan.record_keys);
  if (!keys) return keys;
  const Snapshot& snapshot = *plan.snapshot;
  const KeyReader reader(snapshot);
  if (reader.is_integer()) {
    // The lookup has compared numbers, whatever encoding it was given.
    const KeyColumn numbers = reader.OfRecordKeys(plan.record_keys);
    arrow::Int64Builder builder;
    for (std::int64_t i = 0; i < numbers.size(); ++i) {
      if (!numbers.IsNull(i)) Check(builder.Append(numbers.Integer(i)));
    }
    const ArrayPtr column = Unwrap(builder.Finish());
    const FieldPtr field = reader.key_column()->WithType(column->type());
    return RecordKeysOf(
        snapshot, *arrow::RecordBatch::Make(arrow::schema({field}), column->length(), {column}));
  }
  if (reader.key_column()) return keys;
  // Nothing shows in which encoding keys that are not stored were indexed.
  const std::vector<KeyEncoding> encodings = snapshot.keys().PossibleEncodings();
  const bool has_choice = std::ranges::any_of(encodings, [&](const KeyEncoding& other) {
    return other.name_single_field != encodings[0].name_single_field ||
           other.timestamps_as_text != encodings[0].timestamps_as_text;
  });
  return has_choice ? std::nullopt : keys;
}

Keys KeysBySecondaryIndex(const ScanPlan& plan, const MetadataReader& metadata) {
  for (const IndexDefinition& index : metadata.catalog().indexes) {
    if (index.kind != IndexKind::kSecondary || !index.ready || index.columns.size() != 1) continue;
    const FieldPtr column = plan.snapshot->schema()->GetFieldByName(index.columns[0]);
    const ArrayPtr values = column ? plan.filter.RequiredValues(*column) : nullptr;
    if (!values || std::cmp_greater(values->length(), kKeysMax)) continue;
    const HistoryPtr& history = plan.snapshot->history();
    if (history && history->WasRedefinedByOthers(index.columns[0])) continue;
    if (Keys keys = LookUpValues(metadata, index, values, kKeysMax)) return keys;
  }
  return std::nullopt;
}

// Distinct.
Keys FindWantedKeys(const ScanPlan& plan, const MetadataReader& metadata,
                    const IndexDefinition& records) {
  Keys keys = KeysOfLookup(plan);
  if (!keys) keys = Listed(plan.filter.RequiredValues(*MetaField(kRecordKeyColumn)));
  if (!keys) keys = KeysOfPinnedColumns(plan);
  if (!keys && !records.partitioned) keys = KeysBySecondaryIndex(plan, metadata);
  if (!keys) return keys;
  std::ranges::sort(*keys);
  keys->erase(std::ranges::unique(*keys).begin(), keys->end());
  return keys;
}

// An entry with a position is Parka's, which saw to it that the key has one row.
bool NamesEveryRow(const RowHints& hints, const Snapshot& snapshot, const Listing& listing,
                   const IndexDefinition& index) {
  const bool all_placed = std::ranges::none_of(
      hints.groups, [](const auto& group) { return std::ranges::min(group.second.positions) < 0; });
  return (all_placed && !HasForeignCommits(snapshot)) ||
         IndexesEveryRow(snapshot, index, [&] { return listing.Slices(listing.Partitions()); });
}

}  // namespace

std::optional<std::set<FileGroupId>> GroupsByIndex(ScanPlan& plan, const Listing& listing,
                                                   bool read_optimized) {
  const IndexDefinition* index = read_optimized ? nullptr : listing.FindIndex(IndexKind::kRecord);
  if (index == nullptr || !listing.is_latest()) return std::nullopt;
  const MetadataReader* metadata = listing.metadata();
  if (metadata == nullptr) return std::nullopt;
  const Snapshot& snapshot = *plan.snapshot;
  if (!snapshot.table().config().populates_meta_columns() && !snapshot.keys().refusal().empty()) {
    return std::nullopt;
  }
  const Keys keys = FindWantedKeys(plan, *metadata, *index);
  if (!keys) return std::nullopt;

  std::vector<std::string> scopes = {""};
  if (index->partitioned) {
    scopes = listing.Partitions();
    std::erase_if(scopes, [&](const std::string& path) { return !MayMatchPartition(plan, path); });
  }
  auto hints = std::make_shared<RowHints>();
  for (const std::string& scope : scopes) {
    snapshot.table().context().CheckInterrupted();
    const auto locations = LookUpKeys(*metadata, *index, *keys, scope);
    for (size_t i = 0; i < locations.size(); ++i) {
      const std::optional<KeyLocation>& location = locations[i];
      if (!location) continue;
      RowHints::Group& group = hints->groups[{location->partition, location->file_id}];
      group.keys.push_back((*keys)[i]);
      group.positions.push_back(location->position.value_or(-1));
    }
  }
  if (!NamesEveryRow(*hints, snapshot, listing, *index)) return std::nullopt;
  std::set<FileGroupId> groups;
  for (const auto& [group, rows] : hints->groups) groups.insert(group);
  plan.hints = std::move(hints);
  return groups;
}

}  // namespace parka
