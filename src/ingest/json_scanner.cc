#include "ingest/json_scanner.h"

#include "base/error.h"
#include "base/text.h"

namespace parka {

bool JsonScanner::Next() {
  if (!SkipToObject()) return false;
  size_ = FindObjectEnd();
  line_ = stream_.line();
  const std::string_view text = stream_.window().substr(0, size_);
  if (const auto error = tape_.Parse(text)) {
    const bool too_long = size_ >= TextStream::kWindowBytesMax && error->offset + 1 >= size_;
    if (too_long) Refuse(0, "the object is longer than 256 MB");
    const std::string_view near = text.substr(std::min(error->offset, size_), 20);
    Refuse(error->offset, Concat("invalid JSON at ", near.empty() ? "the end" : Quote(near), ": ",
                                 error->message));
  }
  stream_.Consume(size_, CountLineBreaks(text));
  return true;
}

bool JsonScanner::SkipToObject() {
  while (true) {
    if (stream_.window().empty()) {
      if (stream_.Extend()) continue;
      if (in_array_) Refuse(0, "the file ends before its array does");
      return false;
    }
    const char c = stream_.window().front();
    const bool ends_line = c == '\r' || (c == '\n' && !after_cr_);
    after_cr_ = c == '\r';
    if (c == '{') return true;
    if (c == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
      saw_array_ = true;
    } else if (stream_.window().starts_with("\uFEFF")) {
      stream_.Consume(2, 0);  // from a file that was appended to another
    } else if (c != ',' && c != ' ' && c != '\t' && c != '\r' && c != '\n') {
      const std::string_view rest = stream_.window();
      Refuse(0, "each row must be a JSON object, but this is " +
                    Quote(rest.substr(0, rest.find_first_of("\r\n"))));
    }
    stream_.Consume(1, ends_line ? 1 : 0);
  }
}

// If the object is malformed this is only far enough for the parser to say how.
size_t JsonScanner::FindObjectEnd() {
  std::int64_t depth = 0;
  bool in_string = false;
  size_t at = 0;
  do {
    for (const std::string_view text = stream_.window(); at < text.size(); ++at) {
      const char c = text[at];
      if (c == '"') {
        in_string = !in_string;
      } else if (in_string) {
        if (c == '\n') return at + 1;
        if (c == '\\') ++at;
      } else if (c == '{') {
        ++depth;
      } else if (c == '}' && --depth == 0) {
        return at + 1;
      }
    }
  } while (at < TextStream::kWindowBytesMax && stream_.Extend());
  return stream_.window().size();
}

void JsonScanner::Refuse(size_t offset, const std::string& why) const {
  const std::int64_t line = stream_.line() + CountLineBreaks(stream_.window().substr(0, offset));
  Fail(ErrorCode::kInvalidInput, NameLine(stream_.file().name(), line), ": ", why);
}

}  // namespace parka
