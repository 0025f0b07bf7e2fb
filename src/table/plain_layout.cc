#include "table/plain_layout.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/string.h>

#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "table/table_types.h"
#include "table/value_cast.h"

namespace parka {
namespace {

using arrow::Type;

std::int32_t NarrowOffset(std::int64_t offset) {
  if (offset >= std::numeric_limits<std::int32_t>::max()) throw TooLarge();
  return static_cast<std::int32_t>(offset);
}

ArrayPtr FromLarge(const arrow::LargeBinaryArray& values, const TypePtr& type) {
  const std::int64_t length = values.length();
  if (length == 0) return Unwrap(arrow::MakeEmptyArray(type));
  const std::int64_t first = values.value_offset(0);
  const std::int32_t size = NarrowOffset(values.value_offset(length) - first);
  std::vector<std::int32_t> offsets(length + 1);
  for (std::int64_t i = 0; i <= length; ++i) {
    offsets[i] = static_cast<std::int32_t>(values.value_offset(i) - first);
  }
  BufferPtr bytes = size == 0 ? arrow::Buffer::FromString("")
                              : arrow::SliceBuffer(values.value_data(), first, size);
  return arrow::MakeArray(arrow::ArrayData::Make(
      type, length,
      {AlignedValidity(values), arrow::Buffer::FromVector(std::move(offsets)), std::move(bytes)},
      values.null_count()));
}

ArrayPtr FromViews(const arrow::BinaryViewArray& values, const TypePtr& type) {
  constexpr size_t kInlineSize = arrow::BinaryViewType::kInlineSize;
  const std::int64_t length = values.length();
  const auto* views = values.raw_values();
  const bool all_valid = values.null_count() == 0;
  std::vector<std::int32_t> offsets(length + 1);
  std::int64_t size = 0;
  for (std::int64_t i = 0; i < length; ++i) {
    if (all_valid || values.IsValid(i)) size += views[i].size();
    offsets[i + 1] = NarrowOffset(size);
  }
  // Short values are copied with their padding, which is quicker, so the end needs room for it.
  const BufferPtr bytes = Unwrap(arrow::AllocateBuffer(size + std::int64_t{kInlineSize}));
  std::uint8_t* const out = bytes->mutable_data();
  const BufferPtr* sources = values.data()->buffers.data() + 2;
  for (std::int64_t i = 0; i < length; ++i) {
    if (offsets[i] == offsets[i + 1]) continue;
    const auto& view = views[i];
    if (view.is_inline()) {
      std::memcpy(out + offsets[i], view.inline_data(), kInlineSize);
    } else {
      std::memcpy(out + offsets[i], sources[view.ref.buffer_index]->data() + view.ref.offset,
                  view.size());
    }
  }
  return arrow::MakeArray(arrow::ArrayData::Make(
      type, length,
      {AlignedValidity(values), arrow::Buffer::FromVector(std::move(offsets)),
       arrow::SliceBuffer(bytes, 0, size)},
      values.null_count()));
}

ArrayPtr UuidsAsText(const arrow::FixedSizeBinaryArray& values) {
  arrow::StringBuilder builder;
  for (std::int64_t i = 0; i < values.length(); ++i) {
    std::string text = ToLower(arrow::HexEncode(values.GetView(i)));
    for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
    Check(values.IsValid(i) ? builder.Append(text) : builder.AppendNull());
  }
  return Unwrap(builder.Finish());
}

ArrayPtr FromExtension(const arrow::ExtensionArray& values) {
  const std::string name = values.extension_type()->extension_name();
  if (name == "arrow.uuid") {
    return UuidsAsText(static_cast<const arrow::FixedSizeBinaryArray&>(*values.storage()));
  }
  if (name == "arrow.bool8")
    return Unwrap(arrow::compute::Cast(*values.storage(), arrow::boolean()));
  return ToPlainLayout(values.storage());
}

ArrayPtr GatherPlain(const ArrayPtr& values, const arrow::Array& indices) {
  auto taken = arrow::compute::Take(*values, indices);
  if (taken.status().IsNotImplemented()) {
    // Arrow cannot take from every layout, but it can from those that tables hold.
    const TypePtr plain = ToTableType(values->type(), "", [](const std::string&) {});
    try {
      taken = arrow::compute::Take(*CastValues(values, plain, {}), indices);
    } catch (const BadValue& bad) {
      throw BadValue(0, Concat("among the distinct values from here on, ", bad.what()), bad.path);
    }
  }
  if (taken.status().IsInvalid() || taken.status().IsCapacityError()) throw TooLarge();
  if (taken.status().IsIndexError()) Fail(ErrorCode::kInvalidInput, taken.status().message());
  return ToPlainLayout(Unwrap(std::move(taken)));
}

ArrayPtr FromRuns(const arrow::RunEndEncodedArray& runs) {
  const ArrayPtr ends = Unwrap(arrow::compute::Cast(
      *Unwrap(runs.LogicalRunEnds(arrow::default_memory_pool())), arrow::int64()));
  std::vector<std::int64_t> indices;
  for (std::int64_t run = 0; run < ends->length(); ++run) {
    indices.resize(static_cast<const arrow::Int64Array&>(*ends).Value(run), run);
  }
  indices.resize(runs.length());
  return GatherPlain(
      runs.LogicalValues(),
      arrow::Int64Array(runs.length(), arrow::Buffer::FromVector(std::move(indices))));
}

template <typename Lists>
FlatList FlattenAs(const arrow::Array& array) {
  const auto& lists = static_cast<const Lists&>(array);
  std::vector<std::int32_t> offsets(lists.length() + 1);
  std::int64_t end = 0;
  for (std::int64_t i = 0; i < lists.length(); ++i) {
    if (lists.IsValid(i)) end += lists.value_length(i);
    offsets[i + 1] = NarrowOffset(end);
  }
  return {std::move(offsets), end == 0 ? lists.values()->Slice(0, 0) : Unwrap(lists.Flatten())};
}

}  // namespace

ArrayPtr ToPlainLayout(const ArrayPtr& values) {
  switch (values->type_id()) {
    case Type::LARGE_STRING:
      return FromLarge(static_cast<const arrow::LargeBinaryArray&>(*values), arrow::utf8());
    case Type::LARGE_BINARY:
      return FromLarge(static_cast<const arrow::LargeBinaryArray&>(*values), arrow::binary());
    case Type::STRING_VIEW:
      return FromViews(static_cast<const arrow::BinaryViewArray&>(*values), arrow::utf8());
    case Type::BINARY_VIEW:
      return FromViews(static_cast<const arrow::BinaryViewArray&>(*values), arrow::binary());
    case Type::DICTIONARY: {
      const auto& encoded = static_cast<const arrow::DictionaryArray&>(*values);
      return GatherPlain(encoded.dictionary(), *encoded.indices());
    }
    case Type::RUN_END_ENCODED:
      return FromRuns(static_cast<const arrow::RunEndEncodedArray&>(*values));
    case Type::EXTENSION:
      return FromExtension(static_cast<const arrow::ExtensionArray&>(*values));
    default:
      return values;
  }
}

FlatList FlattenList(const arrow::Array& lists) {
  switch (lists.type_id()) {
    case Type::LARGE_LIST:
      return FlattenAs<arrow::LargeListArray>(lists);
    case Type::LIST_VIEW:
      return FlattenAs<arrow::ListViewArray>(lists);
    case Type::LARGE_LIST_VIEW:
      return FlattenAs<arrow::LargeListViewArray>(lists);
    case Type::FIXED_SIZE_LIST:
      return FlattenAs<arrow::FixedSizeListArray>(lists);
    default:
      return FlattenAs<arrow::ListArray>(lists);
  }
}

BufferPtr AlignedValidity(const arrow::Array& values) {
  if (values.null_count() == 0) return nullptr;
  if (values.offset() == 0) return values.null_bitmap();
  return Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), values.null_bitmap_data(),
                                            values.offset(), values.length()));
}

}  // namespace parka
