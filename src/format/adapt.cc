#include "format/adapt.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "format/calendar.h"
#include "format/java_text.h"

namespace parka {
namespace {

using arrow::Type;
using DataPtr = std::shared_ptr<arrow::ArrayData>;

[[noreturn]] void Refuse(const arrow::DataType& stored, const arrow::DataType& type,
                         const std::string& reason = "Hudi allows no such change of type") {
  Fail(ErrorCode::kUnsupported, "values stored as ", stored, " cannot be read as ", type, ": ",
       reason);
}

// Fails rather than change a value.
ArrayPtr CastExactly(const ArrayPtr& stored, const TypePtr& type) {
  auto cast = arrow::compute::Cast(*stored, type);
  if (cast.status().IsInvalid()) Refuse(*stored->type(), *type, cast.status().message());
  return Unwrap(std::move(cast));
}

// Whether the same bytes hold the same values under both types.
bool SameLayout(const arrow::DataType& stored, const arrow::DataType& type);

bool SameChildLayouts(const arrow::DataType& stored, const arrow::DataType& type) {
  return std::ranges::equal(stored.fields(), type.fields(), [](const auto& from, const auto& to) {
    return SameLayout(*from->type(), *to->type());
  });
}

bool SameLayout(const arrow::DataType& stored, const arrow::DataType& type) {
  if (stored.id() != type.id()) return stored.id() == Type::STRING && type.id() == Type::BINARY;
  switch (type.id()) {
    case Type::STRUCT:
      return std::ranges::equal(stored.fields(), type.fields(), {}, &arrow::Field::name,
                                &arrow::Field::name) &&
             SameChildLayouts(stored, type);
    case Type::LIST:
      return SameChildLayouts(stored, type);
    case Type::MAP:
      return SameChildLayouts(*stored.field(0)->type(), *type.field(0)->type());
    case Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(stored).unit() ==
             static_cast<const arrow::TimestampType&>(type).unit();
    case Type::DECIMAL128: {
      const auto& from = static_cast<const arrow::DecimalType&>(stored);
      const auto& to = static_cast<const arrow::DecimalType&>(type);
      return from.scale() == to.scale() && from.precision() <= to.precision();
    }
    default:
      return stored.Equals(type);
  }
}

DataPtr Relabel(const arrow::ArrayData& stored, const TypePtr& type) {
  DataPtr data = stored.Copy();
  data->type = type;
  for (int i = 0; i < type->num_fields(); ++i) {
    data->child_data[i] = Relabel(*stored.child_data[i], type->field(i)->type());
  }
  return data;
}

// An array at offset 0 with the length and nulls of `stored`.
ArrayPtr WithNullsOf(const arrow::Array& stored, const TypePtr& type, arrow::BufferVector buffers,
                     const arrow::ArrayVector& children = {}) {
  BufferPtr validity = stored.null_count() > 0 ? stored.null_bitmap() : nullptr;
  if (validity && stored.offset() != 0) {
    validity = Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), validity->data(),
                                                  stored.offset(), stored.length()));
  }
  buffers.insert(buffers.begin(), std::move(validity));
  const DataPtr data =
      arrow::ArrayData::Make(type, stored.length(), std::move(buffers), stored.null_count());
  for (const ArrayPtr& child : children) data->child_data.push_back(child->data());
  return arrow::MakeArray(data);
}

// `convert` also sees the undefined values behind nulls.
template <typename From, typename To, typename Convert>
ArrayPtr ConvertEach(const arrow::Array& stored, const TypePtr& type, const Convert& convert) {
  const BufferPtr values =
      Unwrap(arrow::AllocateBuffer(stored.length() * static_cast<std::int64_t>(sizeof(To))));
  const From* const first = stored.data()->GetValues<From>(1);
  std::transform(first, first + stored.length(), values->mutable_data_as<To>(), convert);
  return WithNullsOf(stored, type, {values});
}

// The position in `stored` of the field that `wanted[index]` reads, or -1.
int FindStored(const arrow::FieldVector& stored, const arrow::FieldVector& wanted, size_t index) {
  const auto position = [](const arrow::FieldVector& fields, const std::string& name) {
    const auto found = std::ranges::find(fields, name, &arrow::Field::name);
    return found == fields.end() ? -1 : static_cast<int>(found - fields.begin());
  };
  const std::string& name = wanted[index]->name();
  if (index < stored.size() && stored[index]->name() == name) return static_cast<int>(index);
  if (const int exact = position(stored, name); exact >= 0) return exact;
  const std::string lower = ToLower(name);
  for (size_t i = 0; i < stored.size(); ++i) {
    const std::string& other = stored[i]->name();
    if (other.size() == name.size() && ToLower(other) == lower && position(wanted, other) < 0) {
      return static_cast<int>(i);
    }
  }
  return -1;
}

arrow::ArrayVector AdaptFields(const arrow::FieldVector& stored, const arrow::ArrayVector& values,
                               const arrow::FieldVector& wanted, std::int64_t rows,
                               std::string_view noun) {
  arrow::ArrayVector adapted;
  adapted.reserve(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const int source = FindStored(stored, wanted, i);
    try {
      adapted.push_back(source < 0 ? Unwrap(arrow::MakeArrayOfNull(wanted[i]->type(), rows))
                                   : AdaptArray(values[source], wanted[i]->type()));
    } catch (const Error& error) {
      Fail(error.code(), noun, " ", Quote(wanted[i]->name()), ": ", error.what());
    }
  }
  return adapted;
}

// A map's key and value go by position, since writers name them freely.
ArrayPtr AdaptEntries(const arrow::StructArray& stored, const TypePtr& type) {
  return WithNullsOf(stored, type, {},
                     {AdaptArray(stored.field(0), type->field(0)->type()),
                      AdaptArray(stored.field(1), type->field(1)->type())});
}

// Lists and maps. Only the elements that the slice covers are converted.
ArrayPtr AdaptList(const arrow::ListArray& stored, const TypePtr& type) {
  const std::int64_t rows = stored.length();
  const std::int32_t first = stored.value_offset(0);
  BufferPtr offsets = stored.value_offsets();
  if (first != 0 || stored.offset() != 0) {
    offsets = Unwrap(arrow::AllocateBuffer((rows + 1) * 4));
    std::transform(stored.raw_value_offsets(), stored.raw_value_offsets() + rows + 1,
                   offsets->mutable_data_as<std::int32_t>(),
                   [first](std::int32_t offset) { return offset - first; });
  }
  const ArrayPtr elements = stored.values()->Slice(first, stored.value_offset(rows) - first);
  const TypePtr& element_type = type->field(0)->type();
  if (type->id() == Type::LIST) {
    return WithNullsOf(stored, type, {offsets}, {AdaptArray(elements, element_type)});
  }
  if (elements->type_id() != Type::STRUCT || elements->num_fields() != 2) {
    Refuse(*stored.type(), *type);
  }
  const auto& entries = static_cast<const arrow::StructArray&>(*elements);
  if (entries.null_count() > 0 || entries.field(0)->null_count() > 0) {
    Refuse(*stored.type(), *type, "a key is null");
  }
  return WithNullsOf(stored, type, {offsets}, {AdaptEntries(entries, element_type)});
}

// Appends the first character of `bytes`, or U+FFFD for a broken one, as Java decodes. Returns the
// number of bytes used.
size_t AppendCharacter(std::string_view bytes, std::string& text) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const size_t needed = lead < 0xC2 || lead > 0xF4 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  size_t used = 1;
  bool surrogate = false;
  for (; used < std::min(needed, bytes.size()); ++used) {
    const auto byte = static_cast<unsigned char>(bytes[used]);
    const bool second = used == 1;
    const int low = second && lead == 0xE0 ? 0xA0 : second && lead == 0xF0 ? 0x90 : 0x80;
    if (byte < low || byte > (second && lead == 0xF4 ? 0x8F : 0xBF)) break;
    surrogate = surrogate || (second && lead == 0xED && byte >= 0xA0);
  }
  const bool whole = lead < 0x80 || (needed > 1 && used == needed && !surrogate);
  text += whole ? bytes.substr(0, used) : "\xEF\xBF\xBD";
  return used;
}

ArrayPtr BytesAsText(const arrow::BinaryArray& stored) {
  if (auto valid = arrow::compute::Cast(stored, arrow::utf8()); valid.ok()) return *valid;
  arrow::StringBuilder repaired;
  std::string text;
  for (std::int64_t row = 0; row < stored.length(); ++row) {
    text.clear();
    for (std::string_view bytes = stored.GetView(row); !bytes.empty();) {
      bytes.remove_prefix(AppendCharacter(bytes, text));
    }
    Check(stored.IsNull(row) ? repaired.AppendNull() : repaired.Append(text));
  }
  return Unwrap(repaired.Finish());
}

template <typename Integer>
ArrayPtr WidenInteger(const ArrayPtr& stored, const TypePtr& type) {
  const auto as = [&]<typename To>(To) {
    return ConvertEach<Integer, To>(*stored, type, [](Integer n) { return static_cast<To>(n); });
  };
  switch (type->id()) {
    case Type::INT64:
      return as(std::int64_t{});
    case Type::FLOAT:
      return as(float{});
    case Type::DOUBLE:
      return as(double{});
    default:
      Refuse(*stored->type(), *type);
  }
}

ArrayPtr AdaptTimestamp(const ArrayPtr& stored, const TypePtr& type) {
  if (static_cast<const arrow::TimestampType&>(*stored->type()).unit() != arrow::TimeUnit::NANO) {
    return CastExactly(stored, type);
  }
  // INT96 has room for nanoseconds, which Spark drops.
  const TypePtr micros = arrow::timestamp(arrow::TimeUnit::MICRO);
  return AdaptArray(ConvertEach<std::int64_t, std::int64_t>(
                        *stored, micros, [](std::int64_t nanos) { return FloorDiv(nanos, 1000); }),
                    type);
}

// The plain layout of a type that files may hold and tables do not, or null.
TypePtr PlainType(const arrow::DataType& stored) {
  switch (stored.id()) {
    case Type::INT8:
    case Type::INT16:
    case Type::UINT8:
    case Type::UINT16:
      return arrow::int32();
    case Type::UINT32:
    case Type::UINT64:
      return arrow::int64();
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return arrow::utf8();
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
      return arrow::binary();
    case Type::DATE64:
      return arrow::date32();
    case Type::DECIMAL32:
    case Type::DECIMAL64:
    case Type::DECIMAL256: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(stored);
      return arrow::decimal128(std::min(decimal.precision(), 38), decimal.scale());
    }
    case Type::LARGE_LIST:
    case Type::FIXED_SIZE_LIST:
      return arrow::list(stored.field(0));
    case Type::DICTIONARY:
      return static_cast<const arrow::DictionaryType&>(stored).value_type();
    default:
      return nullptr;
  }
}

ArrayPtr AdaptToText(const ArrayPtr& stored) {
  const Type::type from = stored->type_id();
  if (from == Type::BINARY) return BytesAsText(static_cast<const arrow::BinaryArray&>(*stored));
  if (arrow::is_numeric(from) || from == Type::DECIMAL128 || from == Type::DATE32) {
    return JavaText(stored);
  }
  Refuse(*stored->type(), *arrow::utf8());
}

ArrayPtr Convert(const ArrayPtr& stored, const TypePtr& type) {
  const Type::type from = stored->type_id();
  const Type::type to = type->id();
  if (to == Type::STRING) return AdaptToText(stored);
  if (from == Type::STRUCT && to == Type::STRUCT) {
    const auto& fields = static_cast<const arrow::StructArray&>(*stored).fields();
    return WithNullsOf(
        *stored, type, {},
        AdaptFields(stored->type()->fields(), fields, type->fields(), stored->length(), "field"));
  }
  if ((from == Type::LIST && to == Type::LIST) ||
      ((from == Type::LIST || from == Type::MAP) && to == Type::MAP)) {
    return AdaptList(static_cast<const arrow::ListArray&>(*stored), type);
  }
  // Hudi releases that did not know local timestamps stored them as plain longs.
  if (from == Type::INT64 && to == Type::TIMESTAMP &&
      static_cast<const arrow::TimestampType&>(*type).timezone().empty()) {
    return arrow::MakeArray(Relabel(*stored->data(), type));
  }
  // ORC has no time of day.
  if ((from == Type::INT32 && to == Type::TIME32) || (from == Type::INT64 && to == Type::TIME64)) {
    return arrow::MakeArray(Relabel(*stored->data(), type));
  }
  if (from == Type::INT32) return WidenInteger<std::int32_t>(stored, type);
  if (from == Type::INT64) return WidenInteger<std::int64_t>(stored, type);
  if (from == Type::FLOAT && to == Type::DOUBLE) {
    return ConvertEach<float, double>(*stored, type, WidenFloat);
  }
  if (from == Type::TIMESTAMP && to == Type::TIMESTAMP) return AdaptTimestamp(stored, type);
  if ((from == Type::DECIMAL128 && to == Type::DECIMAL128) ||
      (arrow::is_time(from) && arrow::is_time(to)) ||
      (from == Type::BINARY && to == Type::FIXED_SIZE_BINARY)) {
    return CastExactly(stored, type);
  }
  Refuse(*stored->type(), *type);
}

}  // namespace

ArrayPtr AdaptArray(const ArrayPtr& stored, const TypePtr& type) {
  const arrow::DataType& from = *stored->type();
  // Equals would overlook the names of list and map children.
  if (&from == type.get() || (from.num_fields() == 0 && from.Equals(*type))) return stored;
  if (SameLayout(from, *type)) return arrow::MakeArray(Relabel(*stored->data(), type));
  if (from.id() == Type::NA) return Unwrap(arrow::MakeArrayOfNull(type, stored->length()));
  if (from.id() == Type::EXTENSION) {
    return AdaptArray(static_cast<const arrow::ExtensionArray&>(*stored).storage(), type);
  }
  if (const TypePtr plain = PlainType(from)) return AdaptArray(CastExactly(stored, plain), type);
  return Convert(stored, type);
}

BatchPtr AdaptBatch(const arrow::RecordBatch& stored, const SchemaPtr& schema) {
  return arrow::RecordBatch::Make(schema, stored.num_rows(),
                                  AdaptFields(stored.schema()->fields(), stored.columns(),
                                              schema->fields(), stored.num_rows(), "column"));
}

}  // namespace parka
