#include "scan/bucket_skipping.h"

#include <arrow/array.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "base/error.h"
#include "base/rows.h"
#include "format/meta_columns.h"
#include "scan/bucket_check.h"
#include "table/key_field.h"

namespace parka {
namespace {

// More combinations of several fields' values than this reach nearly every bucket.
constexpr std::int64_t kCombinationsMax = 100'000;

using KeyList = std::vector<std::string>;

KeyList TextsOf(const ArrayPtr& array) {
  const auto& texts = static_cast<const arrow::StringArray&>(*array);
  KeyList keys;
  for (std::int64_t i = 0; i < texts.length(); ++i) keys.emplace_back(texts.GetView(i));
  return keys;
}

// Whether every writer spells equal values alike in a key.
bool HasOneSpelling(const arrow::DataType& type) {
  return arrow::is_integer(type.id()) || type.id() == arrow::Type::STRING ||
         type.id() == arrow::Type::DATE32 || type.id() == arrow::Type::BOOL;
}

// The texts that a key field stands for in the hash of a row that passes, if the filter says.
std::optional<KeyList> TextsOfField(const ScanPlan& plan, const std::string& name, bool is_hashed) {
  const Snapshot& snapshot = *plan.snapshot;
  if (!is_hashed) {
    // Hudi 0.x hashes whatever follows a comma, in any field.
    const FieldPtr field = FindField(*snapshot.schema(), name);
    const bool may_count = !field || (field->type()->id() == arrow::Type::STRING &&
                                      !HasOnlyHudi1Parsing(snapshot.table()));
    if (!may_count) return KeyList{"0"};
  }
  const FieldPtr field = snapshot.schema()->GetFieldByName(name);
  if (!field || !HasOneSpelling(*field->type())) return std::nullopt;
  const ArrayPtr values = plan.filter.RequiredValues(*field);
  if (!values) return std::nullopt;
  return TextsOf(KeyFieldText(values, /*timestamps_as_text=*/false));
}

// Keys with the hashes of all rows that pass.
std::optional<KeyList> KeysFromFields(const ScanPlan& plan) {
  const std::vector<std::string>& fields = plan.snapshot->keys().key_fields();
  const std::vector<std::string> hashed =
      HashFields(plan.snapshot->table().index_settings(), fields);
  KeyList named = {""};
  KeyList bare;
  for (const std::string& field : fields) {
    std::optional<KeyList> texts = TextsOfField(plan, field, std::ranges::count(hashed, field) > 0);
    if (!texts || (named.size() > 1 && std::ssize(named) * std::ssize(*texts) > kCombinationsMax)) {
      return std::nullopt;
    }
    KeyList longer;
    for (const std::string& start : named) {
      for (const std::string& text : *texts) {
        std::string& key = longer.emplace_back(start);
        key.append(start.empty() ? "" : ",").append(field).append(":");
        key.append(text.empty() ? "__empty__" : text);
      }
    }
    named = std::move(longer);
    bare = *std::move(texts);
  }
  if (fields.size() > 1) return named;
  // Writers differ on whether a complex key of one field is named.
  if (plan.snapshot->keys().NamesItsFields()) bare.insert(bare.end(), named.begin(), named.end());
  return bare;
}

std::optional<KeyList> KeysThatMayPass(const ScanPlan& plan) {
  if (std::optional<KeyList> keys = KeysFromFields(plan)) return keys;
  const Snapshot& snapshot = *plan.snapshot;
  // Those of an integer column are compared as numbers, whatever their spelling.
  if (plan.record_keys && !snapshot.keys().IntegerKeyColumn()) return TextsOf(plan.record_keys);
  if (!snapshot.table().config().populates_meta_columns()) return std::nullopt;
  const ArrayPtr required = plan.filter.RequiredValues(*MetaField(kRecordKeyColumn));
  return required ? std::optional(TextsOf(required)) : std::nullopt;
}

std::vector<std::int64_t> HashesOf(const Snapshot& snapshot, BucketKind kind, const KeyList& keys) {
  BucketHasher hasher = HasherOf(snapshot, kind);
  const bool has_one_parsing = HasOnlyHudi1Parsing(snapshot.table());
  std::vector<std::int64_t> hashes;
  for (const std::string& key : keys) {
    hashes.push_back(hasher.Hash(key, KeyParsing::kHudi1));
    if (!has_one_parsing && BucketHasher::MayDiffer(key)) {
      hashes.push_back(hasher.Hash(key, KeyParsing::kHudi0));
    }
  }
  return hashes;
}

// Whether each of the plan's slices stays.
std::vector<bool> ChooseSlices(const ScanPlan& plan, BucketKind kind,
                               const std::vector<std::int64_t>& hashes) {
  std::vector<bool> stays;
  std::vector<bool> wanted;
  ForEachPartition(plan.slices, [&](std::span<const FileSlice> slices) {
    const BucketMap map = BucketMap::Of(*plan.snapshot, kind, slices[0].group.partition, slices);
    if (map.ring() || wanted.empty()) {
      wanted.assign(map.size(), false);
      for (const std::int64_t hash : hashes) wanted[map.OfHash(hash)] = true;
    }
    // A group that is no bucket shows that some writer went by other rules.
    const bool is_orderly = std::ranges::all_of(slices, [&](const FileSlice& slice) {
      return map.OfFile(slice.group.file_id).has_value();
    });
    for (const FileSlice& slice : slices) {
      stays.push_back(!is_orderly || wanted[map.OfFile(slice.group.file_id).value_or(0)]);
    }
  });
  return stays;
}

}  // namespace

void SkipSlicesByBucket(ScanPlan& plan) {
  const Snapshot& snapshot = *plan.snapshot;
  if (!snapshot.table().index_settings().is_bucketed() || plan.slices.empty()) return;
  if (!snapshot.keys().refusal().empty() || !BucketRefusal(snapshot).empty()) return;
  const std::optional<KeyList> keys = KeysThatMayPass(plan);
  if (!keys) return;

  const BucketKind kind = BucketKindOf(snapshot);
  std::vector<bool> stays;
  try {
    if (!RemembersBuckets(snapshot.table()) && !CheckBuckets(snapshot, kind).is_certain) return;
    stays = ChooseSlices(plan, kind, HashesOf(snapshot, kind, *keys));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument && error.code() != ErrorCode::kCorrupt) throw;
    snapshot.table().context().Note(Concat("no buckets were skipped: ", error.what()));
    return;
  }
  std::vector<FileSlice> kept;
  for (size_t i = 0; i < stays.size(); ++i) {
    if (stays[i]) kept.push_back(std::move(plan.slices[i]));
  }
  plan.slices = std::move(kept);
}

}  // namespace parka
