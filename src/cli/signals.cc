#include "cli/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "parka/error.h"

namespace parka::cli {
namespace {

std::atomic<int> received_signal = 0;

void OnSignal(int signal) {
  const int saved_errno = errno;
  received_signal = signal;
  // A read that waits on standard input is retried after a signal. Make that retry fail: an end of
  // file would pass for complete input.
  const int unreadable = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (unreadable > STDIN_FILENO) {
    dup2(unreadable, STDIN_FILENO);
    close(unreadable);
  }
  errno = saved_errno;
}

}  // namespace

void InstallSignalHandlers() {
  // A closed pipe and a file size limit then show up as errors from write().
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = OnSignal;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

bool Interrupted() { return received_signal != 0; }

void CheckInterrupt() {
  if (Interrupted()) throw Error(ErrorCode::kInterrupted, "interrupted");
}

void ExitByInterrupt() {
  const int signal = received_signal;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  std::_Exit(128 + signal);
}

}  // namespace parka::cli
