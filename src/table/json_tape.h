// One JSON value, parsed into a flat list of tokens that is reused from value to value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parka {

class JsonTape {
 public:
  static constexpr size_t kDepthMax = 64;

  enum class Kind : std::uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  // Replaces the contents with the one value in `json`, or returns what is wrong with it.
  // NaN and Infinity, which Python writes, count as numbers.
  struct SyntaxError {
    size_t offset = 0;
    std::string message;
  };
  std::optional<SyntaxError> Parse(std::string_view json);

  // Token 0 is the value. Those from `token + 1` up to End(token) lie inside an array or object;
  // a member of an object is a string followed by a value.
  Kind kind(size_t token) const { return tokens_[token].kind; }
  size_t End(size_t token) const { return tokens_[token].end; }
  // A string unescaped; a number or boolean with the digits or letters that were written.
  std::string_view Text(size_t token) const {
    return std::string_view(text_).substr(tokens_[token].text_offset, tokens_[token].text_size);
  }

  void AppendJson(size_t token, std::string& out) const;

 private:
  class Recorder;
  struct Token {
    Kind kind;
    size_t end;
    size_t text_offset;
    size_t text_size;
  };

  std::vector<Token> tokens_;
  std::string text_;
};

}  // namespace parka
