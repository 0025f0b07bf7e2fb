#include "scan/sql_lexer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace parka::filter {
namespace {

using Kind = SqlToken::Kind;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool IsWordCharacter(char c) {
  return IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

size_t Width(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, IsContinuation));
}

}  // namespace

bool SqlToken::Is(std::string_view spelling) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && text.size() == spelling.size() &&
         ToUpper(text) == spelling;
}

char SqlLexer::Peek(size_t ahead) const {
  return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
}

SqlToken SqlLexer::Next() {
  while (IsSpace(Peek())) ++at_;
  SqlToken token{.begin = at_};
  if (Peek() == '\'' || Peek() == '"' || Peek() == '`') {
    ReadQuoted(token);
  } else if (at_ < text_.size()) {
    ReadUnquoted(token);
  }
  token.end = at_;
  return token;
}

void SqlLexer::ReadQuoted(SqlToken& token) {
  const char quote = text_[at_++];
  token.kind = quote == '\''  ? Kind::kString
               : quote == '"' ? Kind::kDoubleQuoted
                              : Kind::kBackticked;
  while (true) {
    const size_t closing = text_.find(quote, at_);
    if (closing == std::string_view::npos) {
      token.end = token.begin + 1;
      FailAt(token, "this quote is never closed; to put a quote inside text, double it");
    }
    token.text += text_.substr(at_, closing - at_);
    at_ = closing + 1;
    if (Peek() != quote) return;
    token.text += text_[at_++];
  }
}

void SqlLexer::ReadUnquoted(SqlToken& token) {
  if (IsDigit(Peek()) || (Peek() == '.' && IsDigit(Peek(1)))) {
    // Letters are taken too, so that `10x` is one bad number.
    token.kind = Kind::kNumber;
    while (IsWordCharacter(Peek()) || Peek() == '.') {
      const bool signed_exponent =
          (Peek() == 'e' || Peek() == 'E') && (Peek(1) == '+' || Peek(1) == '-');
      at_ += signed_exponent ? 2 : 1;
    }
  } else if (IsWordCharacter(Peek())) {
    token.kind = Kind::kWord;
    while (IsWordCharacter(Peek())) ++at_;
  } else {
    token.kind = Kind::kSymbol;
    const std::string_view pair = text_.substr(at_, 2);
    at_ += pair == "<=" || pair == ">=" || pair == "<>" || pair == "!=" || pair == "==" ? 2 : 1;
  }
  token.text = text_.substr(token.begin, at_ - token.begin);
}

void SqlLexer::FailAt(const SqlToken& token, std::string_view message) const {
  constexpr size_t kContextBytes = 36;
  size_t first = token.begin - std::min(token.begin, kContextBytes);
  size_t last = std::min(text_.size(), token.begin + kContextBytes);
  while (first < token.begin && IsContinuation(text_[first])) ++first;
  while (last > token.begin && last < text_.size() && IsContinuation(text_[last])) --last;
  const std::string lead = first > 0 ? "  ..." : "  ";
  std::string shown(text_.substr(first, last - first));
  std::ranges::replace_if(
      shown, [](char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7F; }, ' ');
  const size_t indent = lead.size() + Width(text_.substr(first, token.begin - first));
  const size_t marks = Width(text_.substr(token.begin, std::min(token.end, last) - token.begin));
  Fail(ErrorCode::kInvalidArgument, "bad filter: ", message, "\n", lead, shown,
       last < text_.size() ? "..." : "", "\n", std::string(indent, ' '),
       std::string(std::max<size_t>(marks, 1), '^'));
}

}  // namespace parka::filter
