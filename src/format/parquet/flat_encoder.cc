#include "format/parquet/flat_encoder.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "format/bytes.h"
#include "format/meta_columns.h"
#include "format/parquet/integer_packing.h"
#include "format/parquet/page_header.h"
#include "format/parquet/page_writer.h"

namespace parka {
namespace {

using parquet::Encoding;
using Decimal = __int128_t;
using Text = std::string_view;

constexpr std::int64_t kPageRows = 16'384;
// Pages of ascending integers carry their bounds, by which a search for keys passes over most.
constexpr std::int64_t kAscendingPageRows = 8'192;
// A lookup decodes one page of each column. A write by index decodes one page of record keys for
// each of its rows, and their shared prefixes leave a compressor little to find further back.
constexpr std::int64_t kPageBytes = std::int64_t{256} << 10;
constexpr std::int64_t kSnappyPageBytes = std::int64_t{64} << 10;  // as far as it ever looks back
constexpr std::int64_t kKeyPageBytes = std::int64_t{24} << 10;
constexpr std::int64_t kDictionaryBytesMax = std::int64_t{1} << 20;
constexpr size_t kDictionaryEntriesMax = std::numeric_limits<std::int16_t>::max();
constexpr size_t kFlatBoundBytesMax = 256;

template <typename T>
T Load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

// The values of an array without nulls.
template <typename T>
class Values {
 public:
  explicit Values(const arrow::ArrayData& data)
      : bytes_(data.GetValues<char>(1, data.offset * std::int64_t{sizeof(T)})) {}
  T operator[](std::int64_t i) const { return Load<T>(bytes_ + (i * sizeof(T))); }
  const T* data() const { return reinterpret_cast<const T*>(bytes_); }
  std::int64_t BytesBetween(std::int64_t begin, std::int64_t end) const {
    return (end - begin) * sizeof(T);
  }

 private:
  const char* bytes_;
};

template <>
class Values<Text> {
 public:
  explicit Values(const arrow::ArrayData& data)
      : offsets_(data.GetValues<std::int32_t>(1)), text_(data.GetValues<char>(2, 0)) {}
  Text operator[](std::int64_t i) const { return Between(i, i + 1); }
  Text Between(std::int64_t begin, std::int64_t end) const {
    return {text_ + offsets_[begin], static_cast<size_t>(BytesBetween(begin, end))};
  }
  std::int64_t BytesBetween(std::int64_t begin, std::int64_t end) const {
    return offsets_[end] - offsets_[begin];
  }

 private:
  const std::int32_t* offsets_;
  const char* text_;
};

// Compares eight bytes at a time, where a call to memcmp would cost more than it does.
[[gnu::always_inline]] inline size_t CommonPrefix(Text a, Text b) {
  const size_t size = std::min(a.size(), b.size());
  size_t i = 0;
  for (; i + 8 <= size; i += 8) {
    const auto difference = Load<std::uint64_t>(&a[i]) ^ Load<std::uint64_t>(&b[i]);
    if (difference != 0) return i + (std::countr_zero(difference) / 8);
  }
  while (i < size && a[i] == b[i]) ++i;
  return i;
}

bool LessAfter(size_t common, Text a, Text b) {
  return common < b.size() && (common == a.size() || static_cast<unsigned char>(a[common]) <
                                                         static_cast<unsigned char>(b[common]));
}

template <typename T>
bool Less(T a, T b) {
  if constexpr (std::is_same_v<T, Text>) {
    return LessAfter(CommonPrefix(a, b), a, b);
  } else {
    return a < b;
  }
}

// Equal fingerprints of text up to this long, and of equal size, mean equal text.
constexpr size_t kExactTextBytes = 16;
using Fingerprint = std::array<std::uint64_t, 2>;
constexpr std::uint64_t kScramble = 0xA0761D6478BD642FU;

template <typename T>
Fingerprint FingerprintOf(T value) {
  if constexpr (std::is_same_v<T, Text>) {
    const size_t size = value.size();
    if (size > 2 * kExactTextBytes) return {std::hash<Text>{}(value), 0};
    if (size > kExactTextBytes) {
      const auto head = Load<Fingerprint>(value.data());
      const auto tail = Load<Fingerprint>(&value[size - sizeof(Fingerprint)]);
      return {(head[0] * kScramble) + tail[1], (head[1] * kScramble) + std::rotl(tail[0], 23)};
    }
    if (size >= 8)
      return {Load<std::uint64_t>(value.data()), Load<std::uint64_t>(&value[size - 8])};
    if (size >= 4)
      return {Load<std::uint32_t>(value.data()), Load<std::uint32_t>(&value[size - 4])};
    if (size == 0) return {};
    const auto byte = [&](size_t i) -> std::uint64_t {
      return static_cast<unsigned char>(value[i]);
    };
    return {byte(0) | (byte(size / 2) << 8U), byte(size - 1)};
  } else if constexpr (std::is_same_v<T, Decimal>) {
    return std::bit_cast<Fingerprint>(value);
  } else {
    return {static_cast<std::uint64_t>(value), 0};
  }
}

template <typename T>
struct Dictionary {
  std::vector<T> entries;
  std::vector<std::uint16_t> indexes;

  // False if the entries grow too many or too large.
  bool Build(const Values<T>& values, std::int64_t count) {
    const size_t slot_count = std::bit_ceil(2 * std::min<size_t>(count + 1, kDictionaryEntriesMax));
    const int shift = 64 - std::countr_zero(slot_count);
    std::vector<std::int16_t> slots(slot_count, -1);
    std::vector<Fingerprint> prints;
    std::int64_t bytes = 0;
    indexes.resize(count);
    for (std::int64_t i = 0; i < count; ++i) {
      const T value = values[i];
      const Fingerprint print = FingerprintOf(value);
      size_t slot = (((print[1] * 0xD6E8FEB86659FD93U) + print[0]) * 0x9E3779B97F4A7C15U) >> shift;
      while (slots[slot] >= 0 && !Holds(prints[slots[slot]], entries[slots[slot]], print, value)) {
        slot = (slot + 1) & (slot_count - 1);
      }
      if (slots[slot] < 0) {
        bytes += values.BytesBetween(i, i + 1);
        if (entries.size() == kDictionaryEntriesMax || bytes > kDictionaryBytesMax) return false;
        slots[slot] = static_cast<std::int16_t>(entries.size());
        entries.push_back(value);
        prints.push_back(print);
      }
      indexes[i] = static_cast<std::uint16_t>(slots[slot]);
    }
    return true;
  }

  static bool Holds(const Fingerprint& entry_print, const T& entry, const Fingerprint& print,
                    const T& value) {
    if (entry_print[0] != print[0] || entry_print[1] != print[1]) return false;
    if constexpr (std::is_same_v<T, Text>) {
      return entry.size() == value.size() && (value.size() <= kExactTextBytes || entry == value);
    }
    return true;
  }
};

// The shortest prefix of at least kFlatBoundBytesMax bytes that does not split a character.
Text LowerBound(Text value) {
  size_t size = std::min(value.size(), kFlatBoundBytesMax);
  while (size < value.size() && IsContinuation(value[size])) ++size;
  return value.substr(0, size);
}

// A prefix whose last byte is raised without ceasing to be UTF-8; failing that, the value.
std::string UpperBound(Text value) {
  const size_t prefix = LowerBound(value).size();
  for (size_t size = prefix; size > 0 && prefix < value.size(); --size) {
    const auto last = static_cast<unsigned char>(value[size - 1]);
    if (!IsContinuation(value[size]) && (last < 0x7F || (last >= 0x80 && last < 0xBF))) {
      return std::string(value.substr(0, size - 1)) + static_cast<char>(last + 1);
    }
  }
  return std::string(value);
}

thrift::Value Statistics(std::int64_t nulls, Text min, Text max, bool shorten) {
  const Text lower = shorten ? LowerBound(min) : min;
  const std::string upper = shorten ? UpperBound(max) : std::string(max);
  return std::move(thrift::Value()
                       .Set(statistics::kNulls, thrift::I64(nulls))
                       .Set(statistics::kMax, thrift::Binary(upper))
                       .Set(statistics::kMin, thrift::Binary(lower))
                       .Set(statistics::kMaxExact, thrift::Bool(upper == max))
                       .Set(statistics::kMinExact, thrift::Bool(lower == min)));
}

Fingerprint BigEndian(Decimal value) {
  const auto [low, high] = std::bit_cast<Fingerprint>(value);
  return {ReverseBytes(high), ReverseBytes(low)};
}

void AppendWithLength(Text value, std::string& out) {
  const auto length = static_cast<std::uint32_t>(value.size());
  out.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(value);
}

template <typename T>
class ColumnEncoder {
 public:
  ColumnEncoder(const arrow::Field& field, const ArrayPtr& column, const Compression& compression)
      : pages_(field, compression),
        page_bytes_(field.name() == kRecordKeyColumn                  ? kKeyPageBytes
                    : compression.codec == arrow::Compression::SNAPPY ? kSnappyPageBytes
                                                                      : kPageBytes),
        rows_(column->length()),
        dense_(DropNulls(column)),
        values_(*dense_->data()) {
    if constexpr (std::is_same_v<T, Decimal>) {
      width_ = arrow::DecimalType::DecimalSize(
          static_cast<const arrow::DecimalType&>(*field.type()).precision());
    }
  }

  Chunk Encode(FlatEncoding encoding) {
    const std::int64_t count = dense_->length();
    if (count == 0) {
      AddPages(Encoding::PLAIN, [](std::int64_t, std::int64_t) {});
      return pages_.Finish(thrift::Value().Set(statistics::kNulls, thrift::I64(rows_)));
    }
    if (Dictionary<T> dictionary;
        encoding == FlatEncoding::kDictionary && dictionary.Build(values_, count)) {
      AddDictionaryPages(dictionary);
      return Finish(dictionary.entries, std::ssize(dictionary.entries));
    }
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, Decimal>) {
      ascends_ = std::is_sorted(values_.data(), values_.data() + count);
    }
    AddDirectPages(encoding);
    if (ascends_) turns_ = {values_[0], values_[count - 1]};
    return turns_.empty() ? Finish(values_, count) : Finish(turns_, std::ssize(turns_));
  }

 private:
  ArrayPtr DropNulls(const ArrayPtr& column) {
    if (column->null_count() == 0) return column;
    std::vector<std::int32_t> valid;
    present_.resize(rows_);
    for (std::int32_t row = 0; row < rows_; ++row) {
      if (column->IsNull(row)) continue;
      present_[row] = 1;
      valid.push_back(row);
    }
    return TakeValues(column, valid);
  }

  // Without the length that goes before text in a page.
  void AppendPlain(T value, std::string& out) const {
    if constexpr (std::is_same_v<T, Text>) {
      out += value;
    } else if constexpr (std::is_same_v<T, Decimal>) {
      const Fingerprint big_endian = BigEndian(value);
      out.append(reinterpret_cast<const char*>(big_endian.data()) + sizeof(T) - width_, width_);
    } else {
      out.append(reinterpret_cast<const char*>(&value), sizeof(T));
    }
  }

  // `encode` appends the values from `begin` to `end` to `page_`.
  template <typename Encode>
  void AddPages(Encoding::type encoding, const Encode& encode) {
    const bool indexed = encoding == Encoding::RLE_DICTIONARY;
    for (std::int64_t row = 0, begin = 0; row < rows_;) {
      std::int64_t rows = std::min(ascends_ ? kAscendingPageRows : kPageRows, rows_ - row);
      const auto present = [&] {
        return present_.empty() ? std::span<std::uint16_t>()
                                : std::span(present_).subspan(row, rows);
      };
      const auto end = [&] { return begin + rows - std::ranges::count(present(), 0); };
      while (!indexed && rows > 1 && end() > begin &&
             values_.BytesBetween(begin, end()) > page_bytes_)
        rows /= 2;
      page_.clear();
      encode(begin, end());
      const std::int64_t next = end();
      std::optional<thrift::Value> bounds;
      if (ascends_ && next > begin && rows < rows_) {
        bounds = StatisticsOf(values_[begin], values_[next - 1], rows - (next - begin));
        bounds->Set(page_header::kOldMax, bounds->At(statistics::kMax));
        bounds->Set(page_header::kOldMin, bounds->At(statistics::kMin));
      }
      pages_.AddData(rows, present(), encoding, page_, std::move(bounds));
      begin = next;
      row += rows;
    }
  }

  void AddDictionaryPages(const Dictionary<T>& dictionary) {
    for (const T entry : dictionary.entries) {
      if constexpr (std::is_same_v<T, Text>) {
        AppendWithLength(entry, page_);
      } else {
        AppendPlain(entry, page_);
      }
    }
    pages_.AddDictionary(std::ssize(dictionary.entries), page_);
    const unsigned width = std::bit_width(std::max<size_t>(dictionary.entries.size() - 1, 1));
    AddPages(Encoding::RLE_DICTIONARY, [&](std::int64_t begin, std::int64_t end) {
      page_ += static_cast<char>(width);
      AppendRuns(std::span(dictionary.indexes).subspan(begin, end - begin), width, page_);
    });
  }

  void AddDirectPages(FlatEncoding encoding) {
    if constexpr (std::is_same_v<T, Decimal>) {
      AddPages(Encoding::PLAIN, [&](std::int64_t begin, std::int64_t end) {
        // Each is stored whole, shifted to the front, and the next overwrites the rest.
        page_.resize(((end - begin) * width_) + sizeof(T));
        char* out = page_.data();
        for (std::int64_t i = begin; i < end; ++i, out += width_) {
          const Fingerprint bytes = BigEndian(values_[i] << (8 * (sizeof(T) - width_)));
          std::memcpy(out, bytes.data(), sizeof(bytes));
        }
        page_.resize(page_.size() - sizeof(T));
      });
    } else if constexpr (!std::is_same_v<T, Text>) {
      AddPages(Encoding::DELTA_BINARY_PACKED, [&](std::int64_t begin, std::int64_t end) {
        AppendDeltas(std::span(values_.data() + begin, end - begin), page_);
      });
    } else if (encoding == FlatEncoding::kPrefixes) {
      AddPages(Encoding::DELTA_BYTE_ARRAY,
               [&](std::int64_t begin, std::int64_t end) { AppendSuffixes(begin, end); });
    } else {
      AddPages(Encoding::DELTA_LENGTH_BYTE_ARRAY, [&](std::int64_t begin, std::int64_t end) {
        std::vector<std::int32_t> lengths(end - begin);
        for (std::int64_t i = begin; i < end; ++i)
          lengths[i - begin] = static_cast<std::int32_t>(values_[i].size());
        AppendDeltas<std::int32_t>(lengths, page_);
        page_ += values_.Between(begin, end);
      });
    }
  }

  void AppendSuffixes(std::int64_t begin, std::int64_t end) {
    std::vector<std::int32_t> prefixes(end - begin);
    std::vector<std::int32_t> lengths(end - begin);
    suffixes_.Truncate(0);
    char* const suffixes = suffixes_.Extend(values_.BytesBetween(begin, end));
    char* out = suffixes;
    Text last;
    bool was_rising = true;
    for (std::int64_t i = begin; i < end; ++i) {
      const Text value = values_[i];
      const size_t prefix = CommonPrefix(last, value);
      const bool rises = !LessAfter(prefix, value, last);
      if (i > begin && (i == begin + 1 || rises != was_rising)) turns_.push_back(last);
      was_rising = rises;
      last = value;
      prefixes[i - begin] = static_cast<std::int32_t>(prefix);
      lengths[i - begin] = static_cast<std::int32_t>(value.size() - prefix);
      out = CopyBytes({value.data() + prefix, value.size() - prefix}, out);
    }
    if (end > begin) turns_.push_back(last);
    AppendDeltas<std::int32_t>(prefixes, page_);
    AppendDeltas<std::int32_t>(lengths, page_);
    page_.append(suffixes, out);
  }

  thrift::Value StatisticsOf(T min, T max, std::int64_t nulls) const {
    std::string least;
    std::string greatest;
    AppendPlain(min, least);
    AppendPlain(max, greatest);
    return Statistics(nulls, least, greatest, std::is_same_v<T, Text>);
  }

  template <typename List>
  Chunk Finish(const List& candidates, std::int64_t count) {
    T min = candidates[0];
    T max = min;
    for (std::int64_t i = 1; i < count; ++i) {
      const T value = candidates[i];
      if (Less(max, value)) {
        max = value;
      } else if (Less(value, min)) {
        min = value;
      }
    }
    return pages_.Finish(StatisticsOf(min, max, rows_ - dense_->length()));
  }

  PageWriter pages_;
  const std::int64_t page_bytes_;  // of values before encoding
  const std::int64_t rows_;
  std::vector<std::uint16_t> present_;  // empty if no row is null
  const ArrayPtr dense_;
  const Values<T> values_;
  size_t width_ = 0;  // of a stored decimal
  bool ascends_ = false;
  // If any, the first and last values and those where the order turns, which include the bounds.
  std::vector<T> turns_;
  std::string page_;
  ByteSink suffixes_;
};

}  // namespace

bool IsFlatEncodable(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  return arrow::is_binary_like(id) || id == arrow::Type::DECIMAL128 || id == arrow::Type::INT32 ||
         id == arrow::Type::INT64 || arrow::is_temporal(id);
}

Chunk EncodeFlat(const arrow::Field& field, const ArrayPtr& values, FlatEncoding encoding,
                 const Compression& compression) {
  if (!field.nullable() && values->null_count() > 0) {
    Fail(ErrorCode::kInvalidInput, "column ", field.name(), " is required, but holds a null");
  }
  switch (field.type()->byte_width()) {
    case sizeof(std::int32_t):
      return ColumnEncoder<std::int32_t>(field, values, compression).Encode(encoding);
    case sizeof(std::int64_t):
      return ColumnEncoder<std::int64_t>(field, values, compression).Encode(encoding);
    case sizeof(Decimal):
      return ColumnEncoder<Decimal>(field, values, compression).Encode(encoding);
    default:
      return ColumnEncoder<Text>(field, values, compression).Encode(encoding);
  }
}

Chunk EncodeConstantText(const arrow::Field& field, std::string_view value, std::int64_t rows,
                         const Compression& compression) {
  PageWriter pages(field, compression);
  std::string page;
  AppendWithLength(value, page);
  pages.AddDictionary(1, page);
  page = "\1";  // the bit width of the indexes, which are all 0
  AppendOneRun(rows, 0, page);
  pages.AddData(rows, {}, Encoding::RLE_DICTIONARY, page);
  return pages.Finish(Statistics(0, value, value, /*shorten=*/true));
}

}  // namespace parka
