#include "table/schema_history.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "format/avro/arrow_schema.h"
#include "format/retype.h"

namespace parka {
namespace {

constexpr size_t kMappingsMax = 256;

// Hudi compares instants as numbers here.
std::int64_t NumberOf(const std::string& instant) {
  if (!IsDigits(instant)) return 0;
  return ParseInt(instant).value_or(std::numeric_limits<std::int64_t>::max() - 1);
}

// `next` is the column of the same id one version later, if there is one.
bool KeepsValues(const SchemaColumn& column, const SchemaColumn* next) {
  return next != nullptr && next->shape == column.shape &&
         (!column.scalar || RetypeKeepsValues(*column.scalar, *next->scalar));
}

bool KeepsChildren(const SchemaColumn& from, const SchemaColumn& to) {
  return std::ranges::all_of(from.children, [&](const SchemaColumn& child) {
    const SchemaColumn* same = to.Child(child.name);
    return same != nullptr && same->id == child.id && KeepsChildren(child, *same);
  });
}

}  // namespace

SchemaHistory::SchemaHistory(std::vector<SchemaVersion> versions) {
  for (SchemaVersion& version : versions) {
    versions_.push_back(std::make_shared<const SchemaVersion>(std::move(version)));
  }
}

size_t SchemaHistory::VersionAt(const std::string& instant) const {
  const auto later = std::ranges::upper_bound(versions_, NumberOf(instant), {}, &SchemaVersion::id);
  return later == versions_.begin() ? 0 : later - versions_.begin() - 1;
}

std::string SchemaHistory::AvroSchema(size_t version, const std::string& committed) const {
  const SchemaColumn& root = versions_[version]->root;
  // The first version also stands for all that came before it, when columns went by name.
  const bool fits = !committed.empty() &&
                    (version == 0 || HasSameNames(root, avro::ToArrowSchema(committed)->fields()));
  return fits ? committed : AvroSchemaOf(root, committed);
}

HistoryPtr SchemaHistory::With(size_t base, SchemaColumn root, const std::string& after,
                               bool is_pending) const {
  SchemaVersion next{.id = std::max(NumberOf(after), versions_[base]->id) + 1,
                     .meta_columns = versions_[base]->meta_columns,
                     .root = std::move(root),
                     .by_parka = is_pending};
  for (const auto& version : versions_) {
    next.last_column_id = std::max(next.last_column_id, version->last_column_id);
  }
  NumberColumns(next.root, next.last_column_id);
  std::shared_ptr<SchemaHistory> longer(new SchemaHistory());
  longer->versions_ = versions_;
  longer->versions_.resize(base + 1);
  longer->versions_.push_back(std::make_shared<const SchemaVersion>(std::move(next)));
  longer->is_pending_ = is_pending;
  return longer;
}

HistoryPtr SchemaHistory::CommittedAt(const std::string& time) const {
  std::shared_ptr<SchemaHistory> stored(new SchemaHistory());
  stored->versions_ = versions_;
  if (!is_pending_) {
    stored->versions_.resize(VersionAt(time) + 1);
    return stored;
  }
  SchemaVersion own = *versions_.back();
  own.id = NumberOf(time);
  stored->versions_.back() = std::make_shared<const SchemaVersion>(std::move(own));
  return stored;
}

std::string SchemaHistory::Format() const {
  std::vector<const SchemaVersion*> versions;
  versions.reserve(versions_.size());
  for (const auto& version : versions_) versions.push_back(version.get());
  return FormatSchemaVersions(versions);
}

MappingPtr SchemaHistory::Mapping(size_t stored, size_t wanted) const {
  if (stored == wanted) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (mappings_.size() > kMappingsMax) mappings_.clear();
  if (const auto known = mappings_.find({stored, wanted}); known != mappings_.end()) {
    return known->second;
  }
  std::vector<const SchemaColumn*> roots = {&versions_[stored]->root};
  for (size_t i = stored + 1; i < wanted; ++i) roots.push_back(&versions_[i]->root);
  roots.push_back(&versions_[wanted]->root);
  auto mapping = std::make_shared<const ColumnMapping>(roots);
  return mappings_[{stored, wanted}] = mapping->is_by_name() ? nullptr : mapping;
}

bool SchemaHistory::KeepsColumns(size_t from, size_t to) const {
  for (size_t i = from; i < to; ++i) {
    if (!KeepsChildren(versions_[i]->root, versions_[i + 1]->root)) return false;
  }
  return true;
}

bool SchemaHistory::KeepsMeaning(const std::string& path, size_t since) const {
  const SchemaColumn* meant = nullptr;  // in the version at hand, under whatever name
  bool has_ended = false;
  for (size_t i = since; i < versions_.size(); ++i) {
    const SchemaColumn& root = versions_[i]->root;
    if (meant != nullptr) {
      const SchemaColumn* next = root.FindId(meant->id);
      has_ended = !KeepsValues(*meant, next);
      meant = has_ended ? nullptr : next;
    }
    const SchemaColumn* named = root.Find(path);
    if (named == nullptr) continue;
    if (has_ended || (meant != nullptr && meant != named)) return false;
    meant = named;
  }
  return true;
}

bool SchemaHistory::WasRedefinedByOthers(const std::string& path) const {
  for (size_t i = 1; i < versions_.size(); ++i) {
    const SchemaColumn* before = versions_[i - 1]->root.Find(path);
    if (versions_[i]->by_parka || before == nullptr) continue;
    const SchemaColumn* after = versions_[i]->root.Find(path);
    if (after == nullptr || after->id != before->id) return true;
    const TypePtr from = before->type();
    const TypePtr to = after->type();
    if (!from->Equals(*to) && !(arrow::is_integer(from->id()) && arrow::is_integer(to->id()))) {
      return true;
    }
  }
  return false;
}

}  // namespace parka
