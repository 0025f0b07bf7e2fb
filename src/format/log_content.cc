// Avro data blocks and record positions. Delete blocks are in log_deletes.cc.
#include "format/log_content.h"

#include <arrow/record_batch.h>

#include <array>
#include <limits>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <tuple>

#include "base/error.h"
#include "format/avro/decoder.h"
#include "format/avro/encoder.h"
#include "format/hashes.h"
#include "format/roaring.h"

namespace parka {
namespace {

constexpr std::size_t kCountSize = sizeof(std::uint32_t);

// Records are visited at a stride that the processor cannot foresee, so each would wait for memory.
class Prefetcher {
 public:
  Prefetcher(const char* data, std::size_t size) : data_(data), size_(size) {}

  void Pass(const char* position) {
    const std::size_t goal = std::min<std::size_t>(position - data_ + kAheadBytes, size_);
    for (; fetched_ < goal; fetched_ += kLineBytes) __builtin_prefetch(data_ + fetched_);
  }

 private:
  static constexpr std::size_t kAheadBytes = 4096;
  static constexpr std::size_t kLineBytes = 64;

  const char* data_;
  std::size_t size_;
  std::size_t fetched_ = 0;
};

using PlanPtr = std::shared_ptr<const avro::RecordPlan>;

// `columns` is null for all of them.
PlanPtr CachedPlan(const std::string& schema_json, const std::vector<std::string>* columns) {
  constexpr std::size_t kPlansMax = 64;
  // A short schema can expand to a large plan, so their number alone does not bound the memory.
  constexpr std::size_t kTypesMax = 1'000'000;
  constexpr std::size_t kSchemaBytesPerType = 64;
  using Projection = std::optional<std::vector<std::string>>;
  static std::mutex mutex;
  static std::map<std::tuple<std::string, Projection>, PlanPtr, std::less<>> plans;
  static std::size_t types = 0;

  const Projection projection = columns != nullptr ? Projection(*columns) : std::nullopt;
  const auto key = std::tie(schema_json, projection);
  const std::lock_guard lock(mutex);
  if (const auto found = plans.find(key); found != plans.end()) return found->second;
  if (plans.size() == kPlansMax || types > kTypesMax) {
    plans.clear();
    types = 0;
  }
  auto plan =
      std::make_shared<const avro::RecordPlan>(schema_json, avro::PlanOptions{.columns = columns});
  plans.emplace(key, plan);
  types += plan->record().expanded_count + (schema_json.size() / kSchemaBytesPerType);
  return plan;
}

}  // namespace

BatchPtr DecodeAvroBlock(const arrow::Buffer& content, const std::string& schema_json,
                         const std::vector<std::string>& columns) {
  const PlanPtr plan = CachedPlan(schema_json, &columns);
  ByteCursor in = ByteCursor::Over(std::string_view(content));
  // Versions 1 to 3 share one layout: the number changed for the sake of delete blocks.
  if (const auto version = in.Big<std::uint32_t>(); version < 1 || version > kLogContentVersion) {
    Fail(ErrorCode::kCorrupt, "unknown Avro block version ", version);
  }
  const std::size_t count = in.Big<std::uint32_t>();
  if (count > in.remaining() / kCountSize) {
    Fail(ErrorCode::kCorrupt, count, " records cannot fit in ", in.remaining(), " bytes");
  }

  avro::Decoder decoder(*plan);
  decoder.AllowFor(content.size());
  Prefetcher prefetcher(in.next, in.remaining());
  std::array<ByteCursor, avro::kChunkSize> chunk;
  for (std::size_t done = 0; done < count; done += chunk.size()) {
    const std::span records(chunk.data(), std::min(chunk.size(), count - done));
    for (ByteCursor& record : records) {
      prefetcher.Pass(in.next);
      record = ByteCursor::Over(in.Take(in.Big<std::uint32_t>()));
    }
    decoder.Append(records);
    if (done == 0) decoder.Expect(count, content.size());
  }
  if (in.remaining() != 0) FailCorrupt("bytes follow the block's last record");
  return decoder.Finish();
}

BufferPtr PickAvroRecords(const arrow::Buffer& content, std::span<const std::int64_t> rows,
                          std::int64_t count) {
  ByteCursor in = ByteCursor::Over(std::string_view(content));
  ByteSink out;
  out.AppendBig(in.Big<std::uint32_t>());
  if (in.Big<std::uint32_t>() != count) return nullptr;
  out.AppendBig(static_cast<std::uint32_t>(rows.size()));
  for (std::int64_t row = 0; !rows.empty(); ++row) {
    const std::string_view record = in.Take(in.Big<std::uint32_t>());
    if (row != rows[0]) continue;
    out.AppendBig(static_cast<std::uint32_t>(record.size()));
    out.Append(record);
    rows = rows.subspan(1);
  }
  return out.Finish();
}

BufferPtr EncodeAvroBlock(const arrow::RecordBatch& rows, const std::string& schema_json) {
  const PlanPtr plan = CachedPlan(schema_json, nullptr);
  const avro::Encoder encoder(*plan, rows);
  const std::vector<std::size_t> sizes = encoder.RecordSizes();
  const std::size_t total =
      std::accumulate(sizes.begin(), sizes.end(), (2 + sizes.size()) * kCountSize);
  if (total > std::numeric_limits<std::int32_t>::max()) {
    Fail(ErrorCode::kInvalidInput, "a log block of ", total, " bytes exceeds Hudi's 2 GiB limit");
  }

  ByteSink out;
  out.Reserve(total + 1);
  out.AppendBig(kLogContentVersion);
  out.AppendBig(static_cast<std::uint32_t>(sizes.size()));
  Prefetcher prefetcher(out.data(), total);
  std::array<char*, avro::kChunkSize> chunk{};
  for (std::size_t done = 0; done < sizes.size(); done += chunk.size()) {
    const std::span records(chunk.data(), std::min(chunk.size(), sizes.size() - done));
    for (std::size_t i = 0; i < records.size(); ++i) {
      out.AppendBig(static_cast<std::uint32_t>(sizes[done + i]));
      records[i] = out.Extend(sizes[done + i]);
      prefetcher.Pass(records[i]);
    }
    encoder.Write(done, records);
  }
  return out.Finish();
}

std::string EncodeRecordPositions(std::span<const std::int64_t> positions) {
  return ToBase64(EncodeRoaring(positions));
}

std::vector<std::int64_t> DecodeRecordPositions(std::string_view header, std::int64_t count_max) {
  return WithContext(ErrorCode::kCorrupt, "record positions",
                     [&] { return DecodeRoaring(FromBase64(header), count_max); });
}

}  // namespace parka
