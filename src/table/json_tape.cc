#include "table/json_tape.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <span>

#include "base/error.h"
#include "base/json.h"

namespace parka {
namespace {

// `json` with null for each NaN and Infinity. `nulls` gets what each null stands for, in order.
std::string HideNonFinite(std::string_view json, std::vector<std::string_view>& nulls) {
  static constexpr std::array<std::string_view, 4> kWords = {"null", "NaN", "Infinity",
                                                             "-Infinity"};
  std::string result;
  bool in_string = false;
  while (!json.empty()) {
    const auto* word =
        in_string ? kWords.end()
                  : std::ranges::find_if(kWords, [&](auto w) { return json.starts_with(w); });
    if (word != kWords.end()) {
      nulls.push_back(*word);
      result += "null";
      json.remove_prefix(word->size());
      continue;
    }
    const std::string_view piece = json.substr(0, in_string && json.front() == '\\' ? 2 : 1);
    if (piece == "\"") in_string = !in_string;
    result += piece;
    json.remove_prefix(piece.size());
  }
  return result;
}

}  // namespace

// Receives the events of nlohmann's SAX parser, which fixes the method names.
class JsonTape::Recorder {
 public:
  // `nulls` is empty, or from HideNonFinite.
  Recorder(JsonTape& tape, std::span<const std::string_view> nulls) : tape_(tape), nulls_(nulls) {
    tape.tokens_.clear();
    tape.text_.clear();
  }

  bool null() {
    if (nulls_.empty()) return Add(Kind::kNull, "null");
    const std::string_view word = nulls_.front();
    nulls_ = nulls_.subspan(1);
    return Add(word == "null" ? Kind::kNull : Kind::kNumber, word);
  }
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
  std::span<const std::string_view> nulls_;
  std::array<size_t, kDepthMax> open_{};
  size_t depth_ = 0;
};

std::optional<JsonTape::SyntaxError> JsonTape::Parse(std::string_view json) {
  const auto parse = [](std::string_view text, Recorder recorder) -> std::optional<SyntaxError> {
    if (Json::sax_parse(text.begin(), text.end(), &recorder)) return std::nullopt;
    return std::move(recorder.error);
  };
  std::optional<SyntaxError> error = parse(json, Recorder(*this, {}));
  if (!error || json.find_first_of("NI", error->offset) != error->offset) return error;
  std::vector<std::string_view> nulls;
  const std::string hidden = HideNonFinite(json, nulls);
  return parse(hidden, Recorder(*this, nulls));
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
