#include "table/concurrency_settings.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace parka {
namespace {

constexpr const char* kNonBlocking = "NON_BLOCKING_CONCURRENCY_CONTROL";
constexpr const char* kRetries = "hoodie.write.num.retries.on.conflict.failures";
constexpr const char* kLockWait = "hoodie.write.lock.wait_time_ms";
constexpr const char* kLockDir = "hoodie.write.lock.filesystem.path";
constexpr const char* kLockExpiry = "hoodie.write.lock.filesystem.expire";
constexpr const char* kLease = "hoodie.write.lock.storage.validity.timeout.secs";
constexpr const char* kBeatInterval = "hoodie.client.heartbeat.interval_in_ms";
constexpr const char* kBeatMisses = "hoodie.client.heartbeat.tolerable.misses";
constexpr const char* kClockSkew = "hoodie.time.generator.max_expected_clock_skew_ms";

constexpr auto kConcurrencyOptions = std::to_array<KnownOption>({
    {option::kConcurrencyMode, OptionScope::kWriter,
     "SINGLE_WRITER|OPTIMISTIC_CONCURRENCY_CONTROL|NON_BLOCKING_CONCURRENCY_CONTROL"},
    {option::kLockProvider, OptionScope::kProcess, "text"},
    {kRetries, OptionScope::kProcess, "size"},
    {kLockWait, OptionScope::kProcess, "size"},
    {kLockDir, OptionScope::kProcess, "text"},
    {kLockExpiry, OptionScope::kProcess, "size"},
    {kLease, OptionScope::kProcess, "count"},
    {kBeatInterval, OptionScope::kProcess, "count"},
    {kBeatMisses, OptionScope::kProcess, "count"},
    {kClockSkew, OptionScope::kProcess, "size"},
});

LockProvider ParseProvider(const std::string& java_class) {
  const std::string name = java_class.substr(java_class.rfind('.') + 1);
  if (name.empty() || name == "InProcessLockProvider") return LockProvider::kAny;
  if (name == "FileSystemBasedLockProvider") return LockProvider::kFileSystem;
  if (name == "StorageBasedLockProvider") return LockProvider::kStorageBased;
  Fail(ErrorCode::kUnsupported, "option ", option::kLockProvider, " is ", Quote(java_class),
       ", a lock that Parka cannot take. Give all of the table's writers "
       "FileSystemBasedLockProvider, or on S3 StorageBasedLockProvider");
}

}  // namespace

ConcurrencySettings::ConcurrencySettings(const Properties& writer) {
  const auto text = [&](const char* name) {
    const auto found = writer.find(name);
    return found == writer.end() ? "" : found->second;
  };
  // Bounded, so that no product of two overflows.
  const auto number = [&](const char* name, std::int64_t fallback) {
    return std::min<std::int64_t>(ParseInt(text(name)).value_or(fallback), 1'000'000'000);
  };
  is_non_blocking = text(option::kConcurrencyMode) == kNonBlocking;
  optimistic_tries = number(kRetries, 3);
  provider = ParseProvider(text(option::kLockProvider));
  lock_wait_ms = ParseInt(text(kLockWait)).value_or(600'000);
  lock_dir = text(kLockDir);
  if (writer.contains(kLockExpiry)) lock_expiry_ms = number(kLockExpiry, 0) * 60'000;
  lease_ms = number(kLease, 30) * 1000;
  hudi_heartbeat_ms = number(kBeatInterval, 60'000) * number(kBeatMisses, 2);
  clock_skew_ms = number(kClockSkew, 0);
}

std::span<const KnownOption> ConcurrencyOptions() { return kConcurrencyOptions; }

}  // namespace parka
