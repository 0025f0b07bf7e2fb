#include "storage/hdfs/turn_lock.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/random.h"
#include "base/text.h"
#include "storage/renewal.h"

namespace parka::hdfs {
namespace {

// The time of a turn that is over.
constexpr std::int64_t kReleasedMs = 1'000;
// Between two machines' clocks, and for a client that sees times to the second.
constexpr std::int64_t kSlackMs = 1'500;

std::string TurnPath(const std::string& dir, std::int64_t turn) {
  return JoinPath(dir, std::to_string(turn));
}

// In rising order.
std::vector<std::int64_t> ListTurns(const Storage& storage, const std::string& dir) {
  std::vector<std::int64_t> turns;
  for (const DirEntry& entry : storage.List(dir)) {
    const std::int64_t turn = ParseInt(entry.name).value_or(0);
    if (turn > 0 && turn < std::numeric_limits<std::int64_t>::max()) turns.push_back(turn);
  }
  std::ranges::sort(turns);
  return turns;
}

// A file that has gone was removed by a later holder.
bool IsLive(const Storage& storage, const std::string& path) {
  const std::optional<FileStatus> status = storage.Stat(path);
  if (!status) return true;
  if (status->modified_ms <= kReleasedMs) return false;
  const BufferPtr content = storage.TryRead(path);
  if (!content) return true;
  const std::int64_t lease_ms = ParseInt(Split(std::string_view(*content), ' ')[0]).value_or(0);
  return Clock().NowMs() - status->modified_ms - kSlackMs <= lease_ms;
}

class Turn final : public LeasedLock {
 public:
  Turn(std::string path, std::int64_t start_ms, std::int64_t lease_ms, SetTime set_time)
      : path_(std::move(path)),
        set_time_(std::move(set_time)),
        renewal_(StoreKind::kHadoop, start_ms, lease_ms,
                 [this] { return set_time_(path_, Clock().NowMs()); }) {}

  ~Turn() override {
    renewal_.Stop();
    try {
      if (releases_) set_time_(path_, kReleasedMs);
    } catch (...) {  // NOLINT(bugprone-empty-catch): it runs out by itself
    }
  }

  bool IsHeld() const override { return renewal_.IsLive(); }
  void LetRunOut() override { releases_ = false; }

 private:
  const std::string path_;
  const SetTime set_time_;
  Renewal renewal_;
  bool releases_ = true;
};

}  // namespace

std::unique_ptr<LeasedLock> TryTurn(Storage& storage, const std::string& dir, std::int64_t lease_ms,
                                    SetTime set_time) {
  std::vector<std::int64_t> turns = ListTurns(storage, dir);
  if (!turns.empty() && IsLive(storage, TurnPath(dir, turns.back()))) return nullptr;
  const std::int64_t own = turns.empty() ? 1 : turns.back() + 1;
  const std::int64_t start_ms = Renewal::NowMs(StoreKind::kHadoop);
  if (!storage.PutIfAbsent(TurnPath(dir, own), std::to_string(lease_ms) + " " + RandomUuid())) {
    return nullptr;
  }
  auto lock = std::make_unique<Turn>(TurnPath(dir, own), start_ms, lease_ms, std::move(set_time));
  // While this writer was slow, the number may have come and gone.
  turns = ListTurns(storage, dir);
  if (turns.empty() || turns.back() != own) return nullptr;
  turns.pop_back();
  for (const std::int64_t turn : turns) storage.Remove(TurnPath(dir, turn));
  return lock;
}

bool IsTurnTaken(const Storage& storage, const std::string& dir) {
  const std::vector<std::int64_t> turns = ListTurns(storage, dir);
  return !turns.empty() && IsLive(storage, TurnPath(dir, turns.back()));
}

}  // namespace parka::hdfs
