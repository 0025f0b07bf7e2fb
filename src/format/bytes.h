// Bounds-checked reading and growable writing of raw bytes, shared by the binary formats.
#pragma once

#include <arrow/buffer.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "base/arrow_types.h"

namespace parka {

static_assert(std::endian::native == std::endian::little);

// Throws kCorrupt. Takes a literal so that hot loops stay small.
[[noreturn, gnu::cold]] void FailCorrupt(const char* what);

bool IsUtf8(std::string_view text);

template <typename T>
T ReverseBytes(T value) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  return static_cast<T>(__builtin_bswap64(value));
}

// Returns the end of the copy. Short values take two overlapping moves instead of a call.
[[gnu::always_inline]] inline char* CopyBytes(std::string_view bytes, char* out) {
  const char* const in = bytes.data();
  const std::size_t size = bytes.size();
  const auto copy_ends = [&](std::size_t width) {
    std::memcpy(out, in, width);
    std::memcpy(out + size - width, in + size - width, width);
  };
  if (size > 32) {
    std::memcpy(out, in, size);
  } else if (size >= 16) {
    copy_ends(16);
  } else if (size >= 8) {
    copy_ends(8);
  } else if (size >= 4) {
    copy_ends(4);
  } else if (size > 0) {
    copy_ends(1);
    out[size / 2] = in[size / 2];
  }
  return out + size;
}

// The unread part of bytes that the caller keeps alive. Reading past the end throws kCorrupt.
struct ByteCursor {
  const char* next = nullptr;
  const char* end = nullptr;

  static ByteCursor Over(std::string_view bytes) {
    return {bytes.data(), bytes.data() + bytes.size()};
  }

  std::size_t remaining() const { return static_cast<std::size_t>(end - next); }

  // A negative size converts to one that is too large.
  std::string_view Take(std::uint64_t size) {
    if (size > remaining()) FailCorrupt("a value runs past the end of the data");
    next += size;
    return {next - size, size};
  }

  template <typename T>
  T Little() {
    T value;
    std::memcpy(&value, Take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  template <typename T>
  T Big() {
    return ReverseBytes(Little<T>());
  }
};

// Bytes in Arrow's memory pool. Unlike arrow::BufferBuilder it never touches spare capacity.
class ByteSink {
 public:
  std::size_t size() const { return size_; }
  char* data() { return data_; }
  std::string_view view() const { return {data_, size_}; }

  // Makes room for `size` bytes in all.
  void Reserve(std::size_t size);

  // Adds `size` bytes for the caller to fill. They stay in place until the next addition.
  char* Extend(std::size_t size) {
    if (size_ + size >= capacity_) Reserve(std::max(size_ + size + 1, 2 * capacity_));
    size_ += size;
    return data_ + size_ - size;
  }

  void Truncate(std::size_t size) { size_ = size; }

  void Append(std::string_view bytes) { CopyBytes(bytes, Extend(bytes.size())); }

  template <typename T>
  void AppendLittle(T value) {
    std::memcpy(Extend(sizeof(T)), &value, sizeof(T));
  }

  template <typename T>
  void AppendBig(T value) {
    AppendLittle(ReverseBytes(value));
  }

  // A mutable buffer that nothing else refers to. Leaves the sink empty.
  BufferPtr Finish();

 private:
  std::unique_ptr<arrow::ResizableBuffer> buffer_;
  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace parka
