#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/text_buffer.h"

namespace parka::cli {

// Nested values are JSON text in every style.
enum class TextStyle : std::uint8_t {
  kPlain,  // nothing is quoted; null is NULL
  kCsv,    // null is empty
  kJson,
};

// The text of every value of an array, made a column at a time. Reusable, to keep its memory.
class TextColumn {
 public:
  void Render(const arrow::Array& array, TextStyle style);

  std::string_view operator[](std::int64_t row) const {
    return {text_.view().data() + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }

 private:
  template <typename AppendValue>
  void Fill(const arrow::Array& array, TextStyle style, AppendValue append_value);
  template <typename Float>
  void RenderFloats(const arrow::Array& array, TextStyle style);
  template <typename Bytes>
  void RenderHex(const Bytes& array, TextStyle style);
  void RenderTemporal(const arrow::Array& array, TextStyle style);
  void RenderNested(const arrow::Array& array, TextStyle style);
  void RenderLists(const arrow::ListArray& array, TextStyle style);
  void RenderMaps(const arrow::MapArray& array, TextStyle style);
  void RenderStructs(const arrow::StructArray& array, TextStyle style);

  TextBuffer text_;
  std::vector<std::size_t> offsets_;
};

}  // namespace parka::cli
