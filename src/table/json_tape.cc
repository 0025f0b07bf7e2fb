#include "table/json_tape.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"

namespace parka {

// Receives the events of nlohmann's SAX parser, which fixes the method names.
class JsonTape::Recorder {
 public:
  explicit Recorder(JsonTape& tape) : tape_(tape) {}

  bool null() { return Add(Kind::kNull, "null"); }
  bool boolean(bool value) { return Add(Kind::kBoolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return Add(Kind::kNumber, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return Add(Kind::kNumber, std::to_string(value)); }
  bool number_float(double /*value*/, std::string text) {
    // The parser has put in the decimal mark of the process's locale.
    std::ranges::replace(text, ',', '.');
    return Add(Kind::kNumber, text);
  }
  bool string(const std::string& text) { return Add(Kind::kString, text); }
  bool key(const std::string& text) { return Add(Kind::kString, text); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return Open(Kind::kObject); }
  bool start_array(size_t /*size*/) { return Open(Kind::kArray); }
  bool end_object() { return Close(); }
  bool end_array() { return Close(); }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& cause) {
    // Keep the diagnosis, without the library's error number and its echo of the input.
    std::string_view message = cause.what();
    const size_t dash = message.find(" - ");
    message.remove_prefix(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2);
    message = message.substr(0, std::min<size_t>(message.find("; last read"), 200));
    error = {position > 0 ? position - 1 : 0, std::string(message)};
    return false;
  }

  SyntaxError error;

 private:
  bool Add(Kind kind, std::string_view text) {
    tape_.tokens_.push_back({kind, tape_.tokens_.size() + 1, tape_.text_.size(), text.size()});
    tape_.text_ += text;
    return true;
  }

  bool Open(Kind kind) {
    if (depth_ == kDepthMax) {
      error = {0, Concat("nested more than ", kDepthMax, " levels deep")};
      return false;
    }
    open_[depth_++] = tape_.tokens_.size();
    return Add(kind, "");
  }

  bool Close() {
    tape_.tokens_[open_[--depth_]].end = tape_.tokens_.size();
    return true;
  }

  JsonTape& tape_;
  std::array<size_t, kDepthMax> open_{};
  size_t depth_ = 0;
};

std::optional<JsonTape::SyntaxError> JsonTape::Parse(std::string_view json) {
  tokens_.clear();
  text_.clear();
  Recorder recorder(*this);
  if (Json::sax_parse(json.begin(), json.end(), &recorder)) return std::nullopt;
  return std::move(recorder.error);
}

void JsonTape::AppendJson(size_t token, std::string& out) const {
  const bool is_object = kind(token) == Kind::kObject;
  if (kind(token) == Kind::kString) {
    out += Json(Text(token)).dump();
  } else if (is_object || kind(token) == Kind::kArray) {
    out += is_object ? '{' : '[';
    size_t count = 0;
    for (size_t child = token + 1; child < End(token); child = End(child), ++count) {
      if (count > 0) out += is_object && count % 2 == 1 ? ':' : ',';
      AppendJson(child, out);
    }
    out += is_object ? '}' : ']';
  } else {
    out += Text(token);
  }
}

}  // namespace parka
