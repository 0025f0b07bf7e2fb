#include "table/column_names.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

#include "base/error.h"
#include "base/text.h"

namespace parka {
namespace {

// Takes the character that starts `text`, which is not ASCII, and spells it in ASCII.
std::string TakeEscaped(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<size_t>(std::countl_one(lead));
  bool valid = size >= 2 && size <= 4 && size <= text.size();
  unsigned code = lead & (0xFFU >> size);
  for (size_t i = 1; valid && i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    valid = (next & 0xC0U) == 0x80;
    code = (code << 6U) | (next & 0x3FU);
  }
  const bool is_space = valid && TrimSpaces(text.substr(0, size)).empty();
  text.remove_prefix(valid ? size : 1);
  if (is_space) return "_";
  if (!valid) code = 0xDC00U + lead;  // a surrogate, which no character is
  std::array<char, 16> escape{};
  const int length =
      std::snprintf(escape.data(), escape.size(), "_u%0*x", code > 0xFFFF ? 8 : 4, code);
  return {escape.data(), static_cast<size_t>(length)};
}

}  // namespace

std::string_view TrimSpaces(std::string_view text) {
  const auto is_visible_ascii = [](char c) { return c > ' ' && c <= '~'; };
  if (text.empty() || (is_visible_ascii(text.front()) && is_visible_ascii(text.back()))) {
    return text;
  }
  for (size_t size = 0; size != text.size();) {
    size = text.size();
    text = Trim(text);
    for (const std::string_view space : {"\u00A0", "\u202F", "\u200B", "\u3000", "\uFEFF"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string AvroName(std::string_view name) {
  name = TrimSpaces(name);
  std::string result = name.empty() || IsDigits(name.substr(0, 1)) ? "_" : "";
  while (!name.empty()) {
    const char c = name.front();
    if (static_cast<unsigned char>(c) >= 0x80) {
      result += TakeEscaped(name);
      continue;
    }
    const bool allowed = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    result += allowed ? c : '_';
    name.remove_prefix(1);
  }
  return result;
}

std::string NameKey(std::string_view name) { return ToLower(AvroName(name)); }

FieldIndex::FieldIndex(const arrow::FieldVector& fields) {
  for (const FieldPtr& field : fields) Add(field->name());
}

void FieldIndex::Add(const std::string& name) {
  by_name_.emplace(name, size_);
  by_key_.emplace(NameKey(name), size_);
  ++size_;
}

std::optional<int> FieldIndex::Find(const std::string& name) const {
  if (const auto it = by_name_.find(name); it != by_name_.end()) return it->second;
  if (const auto it = by_key_.find(NameKey(name)); it != by_key_.end()) return it->second;
  return std::nullopt;
}

std::vector<std::optional<int>> MatchFields(const arrow::FieldVector& wanted,
                                            const arrow::FieldVector& given) {
  const FieldIndex index(wanted);
  std::vector<std::optional<int>> matches(wanted.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const std::optional<int> position = index.Find(given[i]->name());
    if (!position) continue;
    std::optional<int>& match = matches[*position];
    if (match) {
      Fail(ErrorCode::kInvalidInput, "columns ", Quote(given[*match]->name()), " and ",
           Quote(given[i]->name()), " both stand for ", Quote(wanted[*position]->name()),
           "; rename or remove one");
    }
    match = static_cast<int>(i);
  }
  return matches;
}

std::optional<std::string> ResolveColumn(const arrow::FieldVector& fields, std::string_view name) {
  const FieldIndex index(fields);
  if (const size_t dot = name.find('.'); dot != std::string_view::npos) {
    const std::optional<int> parent = index.Find(std::string(name.substr(0, dot)));
    if (parent && fields[*parent]->type()->id() == arrow::Type::STRUCT) {
      const auto rest = ResolveColumn(fields[*parent]->type()->fields(), name.substr(dot + 1));
      if (rest) return fields[*parent]->name() + "." + *rest;
    }
  }
  const std::optional<int> position = index.Find(std::string(name));
  if (!position) return std::nullopt;
  return fields[*position]->name();
}

bool IsAmong(std::string_view path, const std::vector<std::string>& columns) {
  const std::string key = NameKey(path);
  return std::ranges::any_of(columns, [&](const std::string& c) { return NameKey(c) == key; });
}

std::vector<std::string> PathsWithin(const std::string& name,
                                     const std::vector<std::string>& paths) {
  std::vector<std::string> result;
  for (const std::string& path : paths) {
    const size_t dot = path.find('.');
    if (NameKey(path) == NameKey(name)) {
      result.emplace_back();
    } else if (dot != std::string::npos && NameKey(path.substr(0, dot)) == NameKey(name)) {
      result.push_back(path.substr(dot + 1));
    }
  }
  return result;
}

bool IsPandasIndex(std::string_view name) {
  constexpr std::string_view kPrefix = "__index_level_";
  if (!name.starts_with(kPrefix)) return false;
  name.remove_prefix(kPrefix.size());
  return name.ends_with("__") && IsDigits(name.substr(0, name.size() - 2));
}

std::string ListNames(const arrow::FieldVector& fields) {
  constexpr size_t kShownMax = 50;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(fields.size(), kShownMax); ++i) {
    names.push_back(Quote(fields[i]->name()));
  }
  if (fields.size() > kShownMax) names.push_back(Concat(fields.size() - kShownMax, " more"));
  return names.empty() ? "none" : Join(names, ", ");
}

}  // namespace parka
