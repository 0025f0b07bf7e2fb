#include "format/bytes.h"

#include <arrow/util/utf8.h>

#include <utility>

#include "base/error.h"

namespace parka {

void FailCorrupt(const char* what) { throw Error(ErrorCode::kCorrupt, what); }

bool IsUtf8(std::string_view text) {
  [[maybe_unused]] static const bool initialized = (arrow::util::InitializeUTF8(), true);
  return arrow::util::ValidateUTF8(text);
}

void ByteSink::Reserve(std::size_t size) {
  if (size <= capacity_) return;
  auto larger = Unwrap(arrow::AllocateResizableBuffer(0));
  // Reserving, unlike allocating at full size, leaves the pages untouched.
  Check(larger->Reserve(static_cast<std::int64_t>(size)));
  std::copy_n(data_, size_, larger->mutable_data_as<char>());
  buffer_ = std::move(larger);
  data_ = buffer_->mutable_data_as<char>();
  capacity_ = static_cast<std::size_t>(buffer_->capacity());
}

BufferPtr ByteSink::Finish() {
  Reserve(1);
  constexpr std::size_t kPadding = 64;
  std::memset(data_ + size_, 0, std::min(kPadding, capacity_ - size_));
  Check(buffer_->Resize(static_cast<std::int64_t>(size_), /*shrink_to_fit=*/false));
  return std::exchange(*this, ByteSink()).buffer_;
}

}  // namespace parka
