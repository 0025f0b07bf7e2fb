#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

namespace parka::cli {

// An append-only buffer whose small appends are inlined, unlike std::string's.
class TextBuffer {
 public:
  std::size_t size() const { return size_; }
  std::string_view view() const { return {bytes_.data(), size_}; }
  void Clear() { size_ = 0; }

  // Room for `count` more bytes; EndAt then says how far it was used.
  char* Reserve(std::size_t count) {
    if (bytes_.size() - size_ < count) bytes_.resize(std::max(2 * bytes_.size(), size_ + count));
    return bytes_.data() + size_;
  }
  void EndAt(const char* end) { size_ = end - bytes_.data(); }

  void Append(char byte) {
    *Reserve(1) = byte;
    ++size_;
  }
  void Append(std::string_view text) {
    if (text.empty()) return;
    std::memcpy(Reserve(text.size()), text.data(), text.size());
    size_ += text.size();
  }

 private:
  std::vector<char> bytes_;
  std::size_t size_ = 0;
};

}  // namespace parka::cli
