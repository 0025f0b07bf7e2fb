#include "timeline/commit_avro.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/error.h"
#include "format/avro/binary.h"
#include "format/avro/container_blocks.h"
#include "timeline/json_fields.h"

namespace parka {
namespace {

using avro::Kind;
using avro::Type;

// It bounds the work for each byte, and what the cache holds.
constexpr size_t kTypesMax = 512;
constexpr size_t kSchemaBytesMax = size_t{64} << 10U;
constexpr size_t kCachedSchemas = 4;

// Parsing the schema takes longer than decoding a small commit. It holds until the next call.
const Type& RootOf(const std::string& schema_json) {
  thread_local std::deque<std::pair<std::string, avro::Schema>> cache;
  for (const auto& [json, schema] : cache) {
    if (json == schema_json) return schema.root();
  }
  if (cache.size() == kCachedSchemas) cache.pop_front();
  return cache.emplace_back(schema_json, avro::Schema(schema_json)).second.root();
}

// Each method reads one value of `type`, which may be a union with null.
class ValueReader {
 public:
  explicit ValueReader(ByteCursor& in) : in_(in) {}

  std::optional<std::string_view> Text(const Type& type) {
    if (Present(type, Kind::kString) == nullptr) return std::nullopt;
    return avro::ReadString(in_);
  }
  std::int64_t Number(const Type& type) {
    return Present(type, Kind::kLong) != nullptr ? avro::ReadLong(in_) : 0;
  }
  bool Flag(const Type& type) {
    return Present(type, Kind::kBoolean) != nullptr && avro::ReadBoolean(in_);
  }

  // `read` takes a field's name and type, and returns false to have it skipped.
  template <typename Read>
  void Fields(const Type& type, const Read& read) {
    const Type* record = Present(type, Kind::kRecord);
    if (record == nullptr) return;
    for (const avro::Field& field : record->fields) {
      if (!read(std::string_view(field.name), *field.type)) avro::SkipValue(in_, *field.type);
    }
  }

  // `read` takes the key, which is empty in an array, and the item's type. False for null.
  template <typename Read>
  bool Items(const Type& type, Kind kind, const Read& read) {
    const Type* items = Present(type, kind);
    if (items == nullptr) return false;
    if (items->item->is_empty) FailCorrupt("a list or map of a commit has items of no size");
    while (size_t count = avro::ReadItemCount(in_)) {
      for (; count > 0; --count) {
        read(std::string(kind == Kind::kMap ? avro::ReadString(in_) : ""), *items->item);
      }
    }
    return true;
  }

 private:
  const Type* Present(const Type& type, Kind kind) {
    const Type& value = type.kind == Kind::kUnion ? avro::ReadBranch(in_, type) : type;
    if (value.kind == Kind::kNull) return nullptr;
    if (value.kind != kind && (value.kind != Kind::kInt || kind != Kind::kLong)) {
      FailCorrupt("a field of a commit has the wrong type");
    }
    return &value;
  }

  ByteCursor& in_;
};

WriteStat ReadStat(ValueReader& in, const Type& stat_type, const std::string& partition) {
  WriteStat stat{.partition = partition, .prev_commit = ""};
  in.Fields(stat_type, [&](std::string_view name, const Type& type) {
    if (name == "fileId") {
      stat.file_id = in.Text(type).value_or("");
    } else if (name == "path") {
      stat.path = in.Text(type).value_or("");
    } else if (name == "prevCommit") {
      stat.prev_commit = in.Text(type).value_or("");
    } else if (name == "numWrites") {
      stat.writes = in.Number(type);
    } else if (name == "numInserts") {
      stat.inserts = in.Number(type);
    } else if (name == "numUpdateWrites") {
      stat.updates = in.Number(type);
    } else if (name == "numDeletes") {
      stat.deletes = in.Number(type);
    } else if (name == "totalWriteBytes") {
      stat.bytes = in.Number(type);
    } else if (name == "cdcStats") {
      in.Items(type, Kind::kMap, [&](const std::string& path, const Type& size) {
        stat.cdc_files[path] = in.Number(size);
      });
    } else {
      return false;
    }
    return true;
  });
  return stat;
}

void ReadStats(ValueReader& in, const Type& type, PathAllowance& paths,
               std::vector<WriteStat>& stats) {
  in.Items(type, Kind::kMap, [&](const std::string& partition, const Type& list) {
    in.Items(list, Kind::kArray, [&](const std::string&, const Type& stat) {
      paths.Charge(partition, 1);
      stats.push_back(ReadStat(in, stat, partition));
    });
  });
  if (!std::ranges::is_sorted(stats, {}, &WriteStat::partition)) {
    std::ranges::stable_sort(stats, {}, &WriteStat::partition);
  }
}

void ReadReplaced(ValueReader& in, const Type& type, PathAllowance& paths,
                  CommitMetadata& metadata) {
  std::map<std::string, std::vector<std::string>> replaced;
  const auto read_ids = [&](const std::string& partition, const Type& list) {
    std::vector<std::string>& ids = replaced[partition];
    in.Items(list, Kind::kArray, [&](const std::string&, const Type& id) {
      paths.Charge(partition, 1);
      ids.emplace_back(in.Text(id).value_or(""));
    });
  };
  if (in.Items(type, Kind::kMap, read_ids)) metadata.replaced = std::move(replaced);
}

CommitMetadata ReadCommit(ValueReader in, const Type& root, PathAllowance paths) {
  CommitMetadata metadata;
  in.Fields(root, [&](std::string_view name, const Type& type) {
    if (name == "partitionToWriteStats") {
      ReadStats(in, type, paths, metadata.stats);
    } else if (name == "partitionToReplaceFileIds") {
      ReadReplaced(in, type, paths, metadata);
    } else if (name == "extraMetadata") {
      in.Items(type, Kind::kMap, [&](const std::string& key, const Type& value) {
        if (const auto text = in.Text(value)) metadata.extra[key] = *text;
      });
    } else if (name == "operationType") {
      metadata.operation = in.Text(type).value_or("");
    } else if (name == "compacted") {
      metadata.compacted = in.Flag(type);
    } else {
      return false;
    }
    return true;
  });
  return metadata;
}

}  // namespace

std::optional<CommitMetadata> ParseAvroCommit(std::string_view bytes) {
  avro::BlockReader blocks(
      std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes)));
  if (blocks.schema_json().size() > kSchemaBytesMax) return std::nullopt;
  const Type& root = RootOf(blocks.schema_json());
  std::optional<avro::ContainerBlock> block = blocks.Next();
  if (root.expanded_count > kTypesMax || !block || block->count != 1) return std::nullopt;
  // Only the general reader bounds what a compressed record may grow to.
  if (block->records.remaining() > bytes.size()) return std::nullopt;
  CommitMetadata metadata =
      ReadCommit(ValueReader(block->records), root, PathAllowance(bytes.size()));
  if (block->records.remaining() != 0 || blocks.Next()) return std::nullopt;
  return metadata;
}

}  // namespace parka
