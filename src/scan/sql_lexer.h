// The words of a SQL filter.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace parka::filter {

struct SqlToken {
  enum class Kind : std::uint8_t {
    kEnd,
    kWord,
    kBackticked,
    kDoubleQuoted,
    kString,
    kNumber,
    kSymbol,
  };

  // A keyword in upper case, or a symbol.
  bool Is(std::string_view spelling) const;

  Kind kind = Kind::kEnd;
  std::string text;  // without its quotes
  size_t begin = 0;
  size_t end = 0;
};

// Quotes are escaped by doubling them; a backslash is an ordinary character.
class SqlLexer {
 public:
  explicit SqlLexer(std::string_view text) : text_(text) {}

  SqlToken Next();
  // Throws kInvalidArgument, showing the text around `token` with a mark under it.
  [[noreturn]] void FailAt(const SqlToken& token, std::string_view message) const;

 private:
  char Peek(size_t ahead = 0) const;
  void ReadQuoted(SqlToken& token);
  void ReadUnquoted(SqlToken& token);

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace parka::filter
