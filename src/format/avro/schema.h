// Avro schemas as a graph of types, parsed from JSON and printed back.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace parka::avro {

// Records, arrays and maps within each other.
inline constexpr int kSchemaDepthMax = 200;

enum class Kind : std::uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kRecord,
  kEnum,
  kArray,
  kMap,
  kFixed,
  kUnion,
};

// What a schema says beyond its structure, such as "doc" and "default", in its own order.
class Attributes {
 public:
  struct Entry {
    std::string key;
    std::string json;
  };

  // The value as compact ASCII JSON, or empty if absent.
  std::string_view Get(std::string_view key) const;
  void Set(std::string_view key, std::string json);
  void Remove(std::string_view key);
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

struct Type;

struct Field {
  std::string name;
  const Type* type = nullptr;
  Attributes attributes;
};

struct Type {
  Kind kind = Kind::kNull;
  std::string full_name;              // record, enum, fixed
  std::vector<Field> fields;          // record
  std::vector<std::string> symbols;   // enum
  const Type* item = nullptr;         // array, map
  std::vector<const Type*> branches;  // union
  std::size_t size = 0;               // bytes in a boolean, float, double or fixed
  Attributes attributes;

  // Set by parsing.
  bool is_empty = false;      // a value takes no bytes
  bool is_recursive = false;  // a record that contains itself; every cycle has one
  int depth = 0;
  std::size_t expanded_count = 1;  // of types, if each use of a name were spelled out

  // The "logicalType" attribute, or empty.
  std::string_view logical_type() const;
};

// Owns types, which keep their addresses when it is moved.
class Schema {
 public:
  Schema() = default;
  // Throws kCorrupt for a schema that is invalid, or too deep or large once names are expanded.
  explicit Schema(std::string_view json);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;
  Schema(Schema&&) noexcept = default;
  Schema& operator=(Schema&&) = default;

  // Of a parsed schema.
  const Type& root() const { return *root_; }
  Type& Add(Type type) { return types_.emplace_back(std::move(type)); }

 private:
  std::deque<Type> types_;
  const Type* root_ = nullptr;
};

// Compact ASCII JSON, laid out as Java's Avro does. Of two different types with one full name, the
// later gets a numeric suffix.
std::string PrintSchema(const Type& root);

}  // namespace parka::avro
