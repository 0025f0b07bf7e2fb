#include "commit/heartbeat.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "base/text.h"
#include "table/concurrency_settings.h"

namespace parka {
namespace {

constexpr const char* kHeartbeatDir = ".hoodie/.heartbeat";
// Then how long it lives without a beat, in milliseconds.
constexpr std::string_view kSignature = "parka ";
// An object's time is rounded down.
constexpr std::int64_t kTimeStepMs = 1'000;

std::string HeartbeatPath(const std::string& time) { return JoinPath(kHeartbeatDir, time); }

std::int64_t HudiLifeMs(const TableContext& context) {
  return ConcurrencySettings(context.options.writer).hudi_heartbeat_ms;
}

// A writer that died before it wrote its instant may have left one of that time.
void PutHeartbeat(Storage& storage, const std::string& time, const std::string& content) {
  if (!storage.Claim(HeartbeatPath(time), content)) storage.Put(HeartbeatPath(time), content);
  // Emptied by a power loss, it would pass for that of a live Hudi job.
  storage.Sync({HeartbeatPath(time)});
}

}  // namespace

Writer LiveWriterOf(const TableContext& context, const std::string& time) {
  const Storage& storage = *context.storage;
  const std::optional<FileStatus> status = storage.Stat(HeartbeatPath(time));
  if (!status || status->is_dir) return Writer::kNone;
  const std::int64_t age_ms = context.clock->NowMs() - status->modified_ms;
  if (status->size == 0) return age_ms < HudiLifeMs(context) ? Writer::kHudi : Writer::kNone;
  if (storage.kind() == StoreKind::kLocal) {
    return storage.IsLocked(HeartbeatPath(time)) ? Writer::kParka : Writer::kNone;
  }
  const BufferPtr content = storage.TryRead(HeartbeatPath(time));
  const std::string_view text = content ? std::string_view(*content) : "";
  if (!text.starts_with(kSignature)) return Writer::kNone;
  const std::int64_t life_ms = ParseInt(text.substr(kSignature.size())).value_or(0);
  return life_ms > 0 && age_ms - kTimeStepMs < life_ms ? Writer::kParka : Writer::kNone;
}

bool IsAnyWriterLive(const TableContext& context, Writer writer) {
  return std::ranges::any_of(context.storage->List(kHeartbeatDir), [&](const DirEntry& entry) {
    return IsDigits(entry.name) && LiveWriterOf(context, entry.name) == writer;
  });
}

bool HasHeartbeat(const Storage& storage, const std::string& time) {
  return storage.Stat(HeartbeatPath(time)).has_value();
}

bool HasLiveHudiJob(const TableState& table, const Instant& instant) {
  return LiveWriterOf(table.context(), instant.time) == Writer::kHudi;
}

void CheckNoLiveHudiJob(const TableState& table, const Instant& instant) {
  if (!HasLiveHudiJob(table, instant)) return;
  Fail(ErrorCode::kConflict, "a Hudi job is writing ", instant.time, " to ",
       table.storage().Locate(""),
       ", and this cannot be done beside it. Try again when it has finished, or two minutes after "
       "it died");
}

void CheckNoLiveHudiJob(const TableState& table) {
  for (const Instant& instant : table.timeline().instants()) {
    if (!instant.completed()) CheckNoLiveHudiJob(table, instant);
  }
}

bool MayStillRun(const TableState& table, const Instant& pending) {
  if (table.context().holds_locks) return false;
  const auto status = table.storage().Stat(table.timeline().layout().PathOf(pending));
  return status &&
         table.context().clock->NowMs() - status->modified_ms < HudiLifeMs(table.context());
}

void SignInstant(const TableContext& context, const std::string& time) {
  PutHeartbeat(*context.storage, time, Concat(kSignature, 0));
}

bool IsSignedByParka(const Storage& storage, const std::string& time) {
  return storage.Stat(HeartbeatPath(time)).value_or(FileStatus()).size > 0;
}

void RemoveHeartbeat(Storage& storage, const std::string& time) {
  storage.Remove(HeartbeatPath(time));
}

void RemoveStaleHeartbeats(const TableState& table) {
  const std::vector<Instant>& instants = table.timeline().instants();
  for (const DirEntry& entry : table.storage().List(kHeartbeatDir)) {
    const auto owners = std::ranges::equal_range(instants, entry.name, {}, &Instant::time);
    if (IsDigits(entry.name) && std::ranges::all_of(owners, &Instant::completed) &&
        LiveWriterOf(table.context(), entry.name) == Writer::kNone) {
      RemoveHeartbeat(table.storage(), entry.name);
    }
  }
}

Heartbeat::Heartbeat(const TableContext& context, const std::string& time) {
  const std::shared_ptr<Storage>& storage = context.storage;
  const ConcurrencySettings settings(context.options.writer);
  const bool is_local = storage->kind() == StoreKind::kLocal;
  const std::int64_t life_ms = is_local ? settings.hudi_heartbeat_ms
                                        : std::min(settings.lease_ms, settings.hudi_heartbeat_ms);
  const std::string content = Concat(kSignature, life_ms);
  const std::int64_t start_ms = Renewal::NowMs(storage->kind());
  PutHeartbeat(*storage, time, content);
  // Whoever asks about it holds the lock for a moment.
  while (is_local && !(lock_ = storage->TryLock(HeartbeatPath(time), life_ms))) {
    context.CheckInterrupted();
    context.clock->SleepMs(1);
  }
  renewal_.emplace(storage->kind(), start_ms, life_ms, [storage, time, content] {
    storage->Touch(HeartbeatPath(time), content);
    return true;
  });
}

}  // namespace parka
