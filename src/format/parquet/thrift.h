// Thrift's compact protocol as a tree of untyped values. Parquet keeps its footer structs private,
// and editing the tree carries over every field of a copied chunk, known or not.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace parka::thrift {

enum class Type : std::uint8_t {
  kBool = 1,
  kByte = 3,
  kI16 = 4,
  kI32 = 5,
  kI64 = 6,
  kDouble = 7,
  kBinary = 8,
  kList = 9,
  kSet = 10,
  kStruct = 12,
};

struct Value {
  Type type = Type::kStruct;
  Type item_type = Type::kStruct;  // of a list
  std::int16_t id = 0;             // as a field of a struct
  std::int64_t number = 0;
  std::string bytes;         // binary, or a double's eight
  std::vector<Value> items;  // a list's items, or a struct's fields in id order

  // For structs. Find returns null for an absent field, and At throws.
  const Value* Find(std::int16_t field) const;
  const Value& At(std::int16_t field) const;
  Value& At(std::int16_t field);
  Value& Set(std::int16_t field, Value value);  // returns this struct
  void Erase(std::int16_t field);
};

Value Bool(bool value);
Value I32(std::int64_t value);
Value I64(std::int64_t value);
Value Binary(std::string_view value);
Value List(Type item_type, std::vector<Value> items);

// A struct at the start of `bytes`. Bad bytes throw kCorrupt.
Value Parse(std::string_view bytes);
void Serialize(const Value& value, std::string& out);

void AppendVarint(std::uint64_t value, std::string& out);

}  // namespace parka::thrift
