#include "ingest/text_stream.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace parka {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kBlockBytes = size_t{128} << 10U;
constexpr int kStrayZerosMax = 2;  // at the start of a text file
constexpr const char* kUtf8 = "UTF-8";
constexpr std::string_view kUtf8Mark = "\uFEFF";

bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }

std::string EncodingOfMark(std::string_view head) {
  if (head.starts_with(kUtf8Mark)) return kUtf8;
  if (head.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (head.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (head.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (head.starts_with("\xFE\xFF")) return "UTF-16BE";
  return "";
}

// UTF-16 with no mark shows by the zero bytes of its first two characters.
std::string EncodingOfZeros(std::string_view head) {
  if (head.size() < 4) return "";
  if (head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0) return "UTF-16LE";
  if (head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0) return "UTF-16BE";
  return "";
}

// Counts the runs of non-ASCII bytes that are UTF-8, and those that are not.
struct Utf8Census {
  std::int64_t valid = 0;
  std::int64_t invalid = 0;
  std::int64_t first_invalid_offset = 0;

  void Add(std::string_view text, std::int64_t offset) {
    unsigned char bits = 0;
    for (const char c : text) bits |= static_cast<unsigned char>(c);
    if (bits < 0x80) return;
    for (const auto* run = std::ranges::find_if_not(text, IsAscii); run != text.end();) {
      const auto* end = std::find_if(run, text.end(), IsAscii);
      if (arrow::util::ValidateUTF8({run, end})) {
        ++valid;
      } else if (invalid++ == 0) {
        first_invalid_offset = offset + (run - text.begin());
      }
      run = std::find_if_not(end, text.end(), IsAscii);
    }
  }
};

// Calls `visit(text, offset)` with blocks that split neither a character nor a CRLF.
template <typename Visit>
void ForEachBlock(const UserFile& file, const Visit& visit) {
  TextStream stream(file, kUtf8);
  std::int64_t offset = 0;
  for (bool more = true; more;) {
    more = stream.Extend();
    std::string_view text = stream.window();
    for (int held = 0; more && held < 4 && !text.empty(); ++held) {
      const bool continues = IsContinuation(text.back());
      if (IsAscii(text.back()) && text.back() != '\r') break;
      text.remove_suffix(1);
      if (!continues) break;
    }
    visit(text, offset);
    offset += static_cast<std::int64_t>(text.size());
    stream.Consume(text.size(), 0);
  }
}

std::int64_t LineAt(const UserFile& file, std::int64_t wanted) {
  std::int64_t line = 1;
  ForEachBlock(file, [&](std::string_view text, std::int64_t offset) {
    if (offset < wanted) line += CountLineBreaks(text.substr(0, wanted - offset));
  });
  return line;
}

[[noreturn]] void FailToDecode(const UserFile& file, std::int64_t line, std::string_view encoding) {
  Fail(ErrorCode::kInvalidInput, NameLine(file.name(), line), ": the text is not valid ", encoding,
       "; repair it, or name its encoding with --encoding");
}

}  // namespace

std::string ChooseEncoding(const UserFile& file, const std::string& requested,
                           const NoteSink& note) {
  const std::string head = file.Head(512);
  std::string encoding = EncodingOfMark(head);
  if (encoding.empty()) encoding = ToUpper(requested);
  if (encoding.empty() || encoding == "UTF-16") {
    if (std::string wide = EncodingOfZeros(head); !wide.empty()) return wide;
  }
  if (encoding == "UTF8" || encoding == "UTF-8-SIG") encoding = kUtf8;
  if (encoding == "LATIN-1") encoding = "LATIN1";
  if (!encoding.empty() && encoding != kUtf8) return encoding;
  if (std::ranges::count(head, '\0') > kStrayZerosMax) {
    Fail(ErrorCode::kInvalidInput, file.name(),
         ": the file is binary, but is not Parquet, Avro, ORC or Arrow");
  }

  arrow::util::InitializeUTF8();
  Utf8Census census;
  ForEachBlock(file, [&](std::string_view text, std::int64_t offset) { census.Add(text, offset); });
  if (census.invalid == 0) return kUtf8;
  // Windows-1252 text is hardly ever UTF-8 by chance, so a mixture is a damaged file.
  if (!encoding.empty() || census.valid * 20 > census.invalid) {
    FailToDecode(file, LineAt(file, census.first_invalid_offset), kUtf8);
  }
  note(file.name() + " is not UTF-8, so it is read as Windows-1252; --encoding names another");
  return "WINDOWS-1252";
}

std::int64_t CountLineBreaks(std::string_view text) {
  std::int64_t count = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
    ++count;
  }
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (at + 1 == text.size() || text[at + 1] != '\n') ++count;
  }
  return count;
}

std::string NameLine(const std::string& file, std::int64_t line) {
  return Concat(file, ", line ", line);
}

TextStream::TextStream(const UserFile& file, const std::string& encoding)
    : file_(file), encoding_(encoding), input_(file.OpenStream()) {
  if (encoding == kUtf8) return;
  iconv_t converter = iconv_open(kUtf8, encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    Fail(ErrorCode::kInvalidArgument, "unknown encoding ", Quote(encoding),
         "; `iconv --list` shows the known ones");
  }
  converter_.reset(converter, iconv_close);
}

bool TextStream::Extend() {
  file_.Poll();
  text_.erase(0, std::exchange(consumed_, 0));
  std::string& target = converter_ ? undecoded_ : text_;
  const size_t wanted = std::max(text_.size(), kBlockBytes);
  const size_t before = target.size();
  target.resize(before + wanted);
  const std::int64_t size =
      Unwrap(input_->Read(static_cast<std::int64_t>(wanted), target.data() + before));
  target.resize(before + size);
  if (converter_) Decode(size == 0);
  if (!std::exchange(started_, true) && text_.starts_with(kUtf8Mark)) consumed_ = kUtf8Mark.size();
  return size > 0;
}

void TextStream::Decode(bool at_end) {
  constexpr size_t kGrowthMax = 4;
  char* in = undecoded_.data();
  size_t in_left = undecoded_.size();
  size_t out_left = in_left * kGrowthMax;
  text_.resize(text_.size() + out_left);
  char* out = text_.data() + text_.size() - out_left;
  const bool stopped = iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX;
  // A character cut by the end of the block is finished by the next one.
  const bool invalid = stopped && (errno == EILSEQ || at_end);
  text_.resize(text_.size() - out_left);
  undecoded_.erase(0, undecoded_.size() - in_left);
  if (invalid) FailToDecode(file_, line_ + CountLineBreaks(window()), encoding_);
}

}  // namespace parka
