#include "format/avro/encoder.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <array>
#include <numeric>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"

namespace parka::avro {
namespace {

// The bytes of the shortest two's complement form.
std::size_t MinimalSize(Int128 value) {
  const Int128 magnitude = value < 0 ? ~value : value;
  const auto high = static_cast<std::uint64_t>(magnitude >> 64);
  const std::size_t bits =
      high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<std::uint64_t>(magnitude));
  return bits / 8 + 1;
}

char* PutDecimal(Int128 value, std::size_t size, char* out) {
  const std::array words = {ReverseBytes(static_cast<std::uint64_t>(value >> 64)),
                            ReverseBytes(static_cast<std::uint64_t>(value))};
  for (; size > sizeof(words); --size) *out++ = static_cast<char>(value >> 127);
  return CopyBytes({reinterpret_cast<const char*>(words.data()) + sizeof(words) - size, size}, out);
}

template <typename T>
T Load(const char* values, std::size_t index) {
  T value;
  std::memcpy(&value, values + index * sizeof(T), sizeof(T));
  return value;
}

bool GetBit(const char* bits, std::size_t index) {
  return (bits[index / 8] >> (index % 8) & 1) != 0;
}

}  // namespace

// `first` is a row of the array; `at` is a position in its buffers, so it includes the offset.
class Encoder::Column {
 public:
  Column(const ColumnPlan& plan, const arrow::ArrayData& data) : plan_(plan), offset_(data.offset) {
    const arrow::DataType& type = *plan.field->type();
    if (type.id() != data.type->id() || plan.children.size() != data.child_data.size() ||
        (!arrow::is_nested(type.id()) && !type.Equals(*data.type))) {
      Fail(ErrorCode::kInternal, "column ", Quote(plan.path), " is ", data.type->ToString(),
           " but its Avro schema needs ", type.ToString());
    }
    const auto buffer = [&](std::size_t i) {
      return i < data.buffers.size() && data.buffers[i] ? data.buffers[i]->data_as<char>()
                                                        : nullptr;
    };
    if (data.MayHaveNulls()) validity_ = buffer(0);
    values_ = buffer(1);
    bytes_ = buffer(2);
    children_.reserve(plan.children.size());
    for (std::size_t i = 0; i < plan.children.size(); ++i) {
      children_.emplace_back(plan.children[i], *data.child_data[i]);
    }
    if (plan.layout == Layout::kEnum) {
      for (const std::string& symbol : plan.type->symbols) {
        symbols_.emplace(symbol, &symbol - plan.type->symbols.data());
      }
    }
  }

  // Adds the encoded size of each value to `sizes`.
  void Measure(std::size_t first, std::span<std::size_t> sizes) const {
    const char* const values = values_;
    switch (plan_.layout) {
      case Layout::kNull:
      case Layout::kBoolean:
      case Layout::kRaw:
      case Layout::kFixedDecimal:
        return AddSizes(first, sizes, [size = plan_.type->size](std::size_t) { return size; });
      case Layout::kInt:
        return AddSizes(first, sizes,
                        [=](std::size_t at) { return LongSize(Load<std::int32_t>(values, at)); });
      case Layout::kLong:
        return AddSizes(first, sizes,
                        [=](std::size_t at) { return LongSize(Load<std::int64_t>(values, at)); });
      case Layout::kBytes:
      case Layout::kString:
        return AddSizes(first, sizes, [=](std::size_t at) {
          const auto size = Load<std::int32_t>(values, at + 1) - Load<std::int32_t>(values, at);
          return LongSize(size) + size;
        });
      case Layout::kEnum:
        return AddSizes(first, sizes, [this](std::size_t at) { return LongSize(SymbolIndex(at)); });
      case Layout::kBytesDecimal:
        return AddSizes(first, sizes,
                        [=](std::size_t at) { return 1 + MinimalSize(Load<Int128>(values, at)); });
      case Layout::kList:
        return MeasureLists(first, sizes);
      case Layout::kStruct:
        return MeasureStructs(first, sizes);
    }
  }

  // Writes a value at each output and advances it. A null output stands for a value that is
  // hidden by a null struct or list around it.
  void Write(std::size_t first, std::span<char*> outputs) const {
    const char* const values = values_;
    switch (plan_.layout) {
      case Layout::kNull:
        return;
      case Layout::kBoolean:
        return Put(first, outputs, [=](std::size_t at, char* out) {
          *out = GetBit(values, at) ? 1 : 0;
          return out + 1;
        });
      case Layout::kInt:
        return PutIntegers<std::int32_t>(first, outputs);
      case Layout::kLong:
        return PutIntegers<std::int64_t>(first, outputs);
      case Layout::kRaw:
        return Put(first, outputs, [values, size = plan_.type->size](std::size_t at, char* out) {
          return CopyBytes({values + at * size, size}, out);
        });
      case Layout::kBytes:
      case Layout::kString:
        return Put(first, outputs, [this](std::size_t at, char* out) {
          const std::string_view bytes = BytesAt(at);
          return CopyBytes(bytes, PutLong(std::ssize(bytes), out));
        });
      case Layout::kEnum:
        return Put(first, outputs, [this](std::size_t at, char* out) {
          const std::int64_t index = SymbolIndex(at);
          if (index < 0) Reject(Quote(BytesAt(at)) + ", which is not a symbol of its enum");
          return PutLong(index, out);
        });
      case Layout::kFixedDecimal:
      case Layout::kBytesDecimal:
        return PutDecimals(first, outputs);
      case Layout::kList:
        return PutLists(first, outputs);
      case Layout::kStruct:
        return PutStructs(first, outputs);
    }
  }

 private:
  [[noreturn, gnu::cold]] void Reject(std::string_view what) const {
    Fail(ErrorCode::kInvalidInput, "column ", Quote(plan_.path), " holds ", what);
  }

  std::size_t OffsetAt(std::size_t at) const { return Load<std::int32_t>(values_, at); }

  std::string_view BytesAt(std::size_t at) const {
    return {bytes_ + OffsetAt(at), OffsetAt(at + 1) - OffsetAt(at)};
  }

  // Negative if there is none, which is an error only if the value gets written.
  std::int64_t SymbolIndex(std::size_t at) const {
    const auto found = symbols_.find(BytesAt(at));
    return found == symbols_.end() ? -1 : found->second;
  }

  template <typename Size>
  void AddSizes(std::size_t first, std::span<std::size_t> sizes, Size size_at) const {
    const std::size_t tag_size = plan_.value_tag == ColumnPlan::kNoTag ? 0 : 1;
    const char* const validity = validity_;
    std::size_t at = offset_ + first;
    for (std::size_t& size : sizes) {
      size += tag_size + (validity == nullptr || GetBit(validity, at) ? size_at(at) : 0);
      ++at;
    }
  }

  // Writes the union's tag, and for each value calls `put(at, out)`, which returns its end.
  template <typename PutValue>
  void Put(std::size_t first, std::span<char*> outputs, PutValue put) const {
    const int value_tag = plan_.value_tag;
    const char* const validity = validity_;
    const std::size_t start = offset_ + first;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      char* out = outputs[i];
      if (out == nullptr) continue;
      if (validity == nullptr || GetBit(validity, start + i)) [[likely]] {
        if (value_tag != ColumnPlan::kNoTag) *out++ = static_cast<char>(value_tag);
        outputs[i] = put(start + i, out);
      } else {
        if (plan_.null_tag == ColumnPlan::kNoTag) Reject("a null, but the table requires a value");
        *out = static_cast<char>(plan_.null_tag);
        outputs[i] = out + 1;
      }
    }
  }

  template <typename T>
  void PutIntegers(std::size_t first, std::span<char*> outputs) const {
    const auto day = static_cast<std::int64_t>(plan_.limit);
    Put(first, outputs, [this, day, values = values_](std::size_t at, char* out) {
      const T value = Load<T>(values, at);
      if (day != 0 && (value < 0 || value >= day)) Reject("a time of day that is out of range");
      return PutLong(value, out);
    });
  }

  void PutDecimals(std::size_t first, std::span<char*> outputs) const {
    const Int128 limit = plan_.limit;
    const std::size_t fixed_size = plan_.type->size;
    Put(first, outputs, [&, values = values_](std::size_t at, char* out) {
      const auto value = Load<Int128>(values, at);
      if (value >= limit || value <= -limit) Reject("a decimal with more digits than its type");
      if (fixed_size != 0) return PutDecimal(value, fixed_size, out);
      const std::size_t size = MinimalSize(value);
      return PutDecimal(value, size, PutLong(static_cast<std::int64_t>(size), out));
    });
  }

  void MeasureStructs(std::size_t first, std::span<std::size_t> sizes) const {
    const std::size_t start = offset_ + first;
    std::vector<std::size_t> inner(sizes.size());
    for (const Column& child : children_) child.Measure(start, inner);
    AddSizes(first, sizes, [&](std::size_t at) { return inner[at - start]; });
  }

  void PutStructs(std::size_t first, std::span<char*> outputs) const {
    const std::size_t start = offset_ + first;
    std::vector<char*> inner(outputs.size());
    Put(first, outputs, [&](std::size_t at, char* out) { return inner[at - start] = out; });
    for (const Column& child : children_) child.Write(start, inner);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (inner[i] != nullptr) outputs[i] = inner[i];
    }
  }

  std::vector<std::size_t> ItemSizes(std::size_t first, std::size_t lists) const {
    const std::size_t first_item = OffsetAt(offset_ + first);
    std::vector<std::size_t> sizes(OffsetAt(offset_ + first + lists) - first_item);
    if (!sizes.empty()) children_[0].Measure(first_item, sizes);
    return sizes;
  }

  // A list is one block of items, unless it is empty, and then a zero.
  void MeasureLists(std::size_t first, std::span<std::size_t> sizes) const {
    const std::vector<std::size_t> items = ItemSizes(first, sizes.size());
    const std::size_t first_item = OffsetAt(offset_ + first);
    AddSizes(first, sizes, [&](std::size_t at) {
      const auto own =
          std::span(items).subspan(OffsetAt(at) - first_item, OffsetAt(at + 1) - OffsetAt(at));
      return std::accumulate(own.begin(), own.end(),
                             1 + (own.empty() ? 0 : LongSize(std::ssize(own))));
    });
  }

  void PutLists(std::size_t first, std::span<char*> outputs) const {
    const std::vector<std::size_t> items = ItemSizes(first, outputs.size());
    const std::size_t first_item = OffsetAt(offset_ + first);
    std::vector<char*> inner(items.size());
    Put(first, outputs, [&](std::size_t at, char* out) {
      const std::size_t begin = OffsetAt(at) - first_item;
      const std::size_t end = OffsetAt(at + 1) - first_item;
      if (end > begin) out = PutLong(static_cast<std::int64_t>(end - begin), out);
      for (std::size_t item = begin; item < end; ++item) {
        inner[item] = out;
        out += items[item];
      }
      return PutLong(0, out);
    });
    if (!inner.empty()) children_[0].Write(first_item, inner);
  }

  const ColumnPlan& plan_;
  std::size_t offset_;
  const char* validity_ = nullptr;  // null if every value is valid
  const char* values_ = nullptr;    // or offsets
  const char* bytes_ = nullptr;
  std::vector<Column> children_;
  std::unordered_map<std::string_view, std::int64_t> symbols_;
};

Encoder::Encoder(const RecordPlan& plan, const arrow::RecordBatch& rows) : rows_(rows.num_rows()) {
  if (rows.schema()->field_names() != plan.schema()->field_names()) {
    Fail(ErrorCode::kInternal, "the rows have the columns ",
         Join(rows.schema()->field_names(), ","), " but their Avro schema has ",
         Join(plan.schema()->field_names(), ","));
  }
  columns_.reserve(plan.columns().size());
  for (int i = 0; i < rows.num_columns(); ++i) {
    columns_.emplace_back(plan.columns()[i], *rows.column_data(i));
  }
}

Encoder::~Encoder() = default;

std::vector<std::size_t> Encoder::RecordSizes() const {
  std::vector<std::size_t> sizes(rows_);
  for (std::size_t first = 0; first < rows_; first += kChunkSize) {
    const auto chunk = std::span(sizes).subspan(first, std::min(kChunkSize, rows_ - first));
    for (const Column& column : columns_) column.Measure(first, chunk);
  }
  return sizes;
}

void Encoder::Write(std::size_t first_row, std::span<char*> outputs) const {
  if (outputs.empty()) return;
  for (const Column& column : columns_) column.Write(first_row, outputs);
}

}  // namespace parka::avro
