#include "scan/filter_like.h"

#include <arrow/array/util.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/compute.h"
#include "base/error.h"
#include "base/text.h"
#include "scan/filter_ranges.h"

namespace parka::filter {
namespace {

constexpr size_t kNoMatch = std::string_view::npos;

size_t CountCharacters(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, IsContinuation));
}

arrow::Datum Lower(const arrow::Datum& text) {
  RequireComputeKernels();
  return Unwrap(arrow::compute::CallFunction("utf8_lower", {text}));
}

// The part of a pattern between two `%`: fixed texts, with one `_` between each and the next.
struct Piece {
  std::vector<std::string> texts{1};

  // Where a match that starts at `at` ends.
  size_t MatchFrom(std::string_view text, size_t at) const {
    for (size_t i = 0; i < texts.size(); ++i) {
      if (i > 0) {
        if (at++ == text.size()) return kNoMatch;
        while (at < text.size() && IsContinuation(text[at])) ++at;
      }
      if (!text.substr(at).starts_with(texts[i])) return kNoMatch;
      at += texts[i].size();
    }
    return at;
  }

  // Where the first match at or after `at` ends.
  size_t Find(std::string_view text, size_t at) const {
    for (at = text.find(texts[0], at); at != kNoMatch; at = text.find(texts[0], at + 1)) {
      if (at < text.size() && IsContinuation(text[at])) continue;
      if (const size_t end = MatchFrom(text, at); end != kNoMatch) return end;
    }
    return kNoMatch;
  }

  bool MatchesEnd(std::string_view text) const {
    for (size_t i = texts.size(); i-- > 0;) {
      if (!text.ends_with(texts[i])) return false;
      text.remove_suffix(texts[i].size());
      if (i == 0) break;
      while (!text.empty() && IsContinuation(text.back())) text.remove_suffix(1);
      if (text.empty()) return false;
      text.remove_suffix(1);
    }
    return true;
  }
};

std::vector<Piece> ParsePattern(std::string_view pattern, const std::string& escape) {
  std::vector<Piece> pieces(1);
  for (std::string_view rest = pattern; !rest.empty();) {
    size_t used = 1;
    if (!escape.empty() && rest.starts_with(escape)) {
      rest.remove_prefix(escape.size());
      if (rest.starts_with(escape)) {
        used = escape.size();
      } else if (!rest.starts_with('%') && !rest.starts_with('_')) {
        Fail(ErrorCode::kInvalidArgument, "in the pattern ", Quote(pattern),
             ", the escape character ", Quote(escape),
             " must come before %, _ or itself; double it to match it");
      }
      pieces.back().texts.back() += rest.substr(0, used);
    } else if (rest[0] == '%') {
      pieces.emplace_back();
    } else if (rest[0] == '_') {
      pieces.back().texts.emplace_back();
    } else {
      pieces.back().texts.back() += rest[0];
    }
    rest.remove_prefix(used);
  }
  return pieces;
}

class LikeNode final : public Node {
 public:
  LikeNode(ColumnPtr column, std::vector<Piece> pieces, bool ignore_case)
      : column_(std::move(column)), pieces_(std::move(pieces)), ignore_case_(ignore_case) {}

  Verdicts Evaluate(const arrow::RecordBatch& rows) const override {
    ArrayPtr values = column_->Read(rows);
    if (ignore_case_) values = Lower(values).make_array();
    const auto& texts = static_cast<const arrow::StringArray&>(*values);
    const auto matches = [&](std::int64_t row) { return Matches(texts.GetView(row)); };
    return UnknownAtNulls(VerdictsOf(CollectBits(texts.length(), matches)), texts);
  }

  Outcomes Possible(const Filter::BoundsOf& bounds_of) const override {
    const ValueBounds bounds = column_->Bounds(bounds_of);
    Outcomes outcomes{bounds.may_have_values, bounds.may_have_values, bounds.may_have_nulls};
    const ArrayPtr min = column_->BoundValue(bounds.min);
    const ArrayPtr max = column_->BoundValue(bounds.max);
    // One value, as in a partition, settles any pattern.
    if (bounds.may_have_values && min && max && min->Equals(*max)) {
      const ArrayPtr only = ignore_case_ ? Lower(min).make_array() : min;
      outcomes.yes = Matches(static_cast<const arrow::StringArray&>(*only).GetView(0));
      outcomes.no = !outcomes.yes;
    }
    return outcomes;
  }

  void AddColumns(std::vector<std::string>& columns) const override {
    columns.push_back(column_->path[0]);
  }

 private:
  // The earliest match of each piece leaves the most for the rest, so nothing is tried twice.
  bool Matches(std::string_view text) const {
    size_t at = pieces_[0].MatchFrom(text, 0);
    if (pieces_.size() == 1) return at == text.size();
    for (size_t i = 1; i + 1 < pieces_.size() && at != kNoMatch; ++i) {
      at = pieces_[i].Find(text, at);
    }
    return at != kNoMatch && pieces_.back().MatchesEnd(text.substr(at));
  }

  ColumnPtr column_;
  std::vector<Piece> pieces_;
  bool ignore_case_;
};

}  // namespace

NodePtr Like(const ColumnPtr& column, std::string_view pattern, const LikeOptions& options) {
  if (column->type->id() != arrow::Type::STRING) {
    Fail(ErrorCode::kInvalidArgument, "LIKE needs a string column, not ", column->Describe());
  }
  if (CountCharacters(options.escape) > 1) {
    Fail(ErrorCode::kInvalidArgument, "ESCAPE takes one character, not ", Quote(options.escape));
  }
  if (!arrow::StringScalar(std::string(pattern)).ValidateFull().ok()) {
    Fail(ErrorCode::kInvalidArgument, "the pattern is not valid UTF-8");
  }
  std::vector<Piece> pieces = ParsePattern(pattern, options.escape);
  if (options.ignore_case) {
    for (Piece& piece : pieces) {
      for (std::string& text : piece.texts) {
        text = Lower(arrow::MakeScalar(text)).scalar_as<arrow::StringScalar>().view();
      }
    }
    return std::make_shared<LikeNode>(column, std::move(pieces), true);
  }
  const std::string prefix = pieces[0].texts[0];
  if (pieces[0].texts.size() == 1) {
    if (pieces.size() == 1) return InTextRange(column, prefix, Successor(prefix));
    if (pieces.size() == 2 && pieces[1].texts == Piece().texts) return StartsWith(column, prefix);
  }
  const NodePtr like = std::make_shared<LikeNode>(column, std::move(pieces), false);
  return prefix.empty() ? like : AllOf({StartsWith(column, prefix), like});
}

}  // namespace parka::filter
