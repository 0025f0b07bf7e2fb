#include "stream/error_table.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/string.h>
#include <arrow/util/utf8.h>

#include <utility>

#include "base/rows.h"
#include "base/text.h"
#include "format/hashes.h"
#include "parka/table.h"
#include "table/held_rows.h"

namespace parka {
namespace {

constexpr size_t kWaitingBytesMax = size_t{16} << 20;

std::string AsText(std::string bytes) {
  return arrow::util::ValidateUTF8(bytes) ? std::move(bytes) : Quote(bytes);
}

}  // namespace

ErrorTable::ErrorTable(std::string path, const TableContext& target)
    : path_(std::move(path)), target_(target) {
  arrow::util::InitializeUTF8();
}

void ErrorTable::Add(BadRecord bad) {
  std::string key = arrow::HexEncode(
      Md5(Concat(target_.storage->Locate(""), '\0', bad.position, '\0', bad.record)));
  if (!known_.insert(key).second) return;
  waiting_bytes_ += bad.position.size() + bad.reason.size() + bad.record.size();
  waiting_[std::move(key)] = std::move(bad);
  if (waiting_bytes_ > kWaitingBytesMax) Flush();
}

void ErrorTable::Flush() {
  if (waiting_.empty()) return;
  std::vector<std::string> keys, positions, reasons, records;
  arrow::BooleanBuilder are_base64;
  for (auto& [key, bad] : std::exchange(waiting_, {})) {
    const bool is_text = arrow::util::ValidateUTF8(bad.record) && !bad.record.starts_with('\0');
    keys.push_back(key);
    positions.push_back(AsText(std::move(bad.position)));
    reasons.push_back(AsText(std::move(bad.reason)));
    records.push_back(is_text ? std::move(bad.record) : ToBase64(bad.record));
    Check(are_base64.Append(!is_text));
  }
  waiting_bytes_ = 0;
  const std::int64_t count = std::ssize(keys);
  const arrow::TimestampScalar now(target_.clock->NowMs() * 1000, arrow::TimeUnit::MICRO, "UTC");
  const auto columns = Unwrap(arrow::StructArray::Make(
      {TextArray(keys), RepeatText(AsText(target_.storage->Locate("")), count),
       TextArray(positions), TextArray(reasons), TextArray(records), Unwrap(are_base64.Finish()),
       Unwrap(arrow::MakeArrayFromScalar(now, count))},
      std::vector<std::string>{"id", "table", "position", "reason", "record", "is_base64",
                               "rejected_at"}));
  const Input rows(HoldRows(
      "the bad records", {{Unwrap(arrow::RecordBatch::FromStructArray(columns)), NameStoredRow}}));
  try {
    Write(path_, Operation::kUpsert, rows, {.key = {"id"}}, {.options = target_.options.storage},
          {.note = target_.callbacks.note, .interrupted = target_.callbacks.interrupted});
  } catch (const Error& error) {
    // As kInvalidInput it would be taken for a fault of the records.
    Fail(error.code() == ErrorCode::kInvalidInput ? ErrorCode::kInvalidArgument : error.code(),
         "cannot write to the error table: ", error.what());
  }
}

}  // namespace parka
