#include "tools/cli/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "tools/cli/commands.hpp"

namespace lockstep::cli {
namespace {

// `timeout` and some batch systems send one signal twice: to the process, and to its group.
constexpr int64_t kEchoMilliseconds = 200;

std::atomic<int64_t> interrupted_at = 0;

void on_signal(int /*number*/) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1000000 + 1;
  int64_t first = 0;
  if (interrupted_at.compare_exchange_strong(first, now)) {
    constexpr std::string_view kNotice =
        "\nStopping at the next safe point. Press Ctrl-C again to quit now.\n";
    const int error = errno;
    if (write(STDERR_FILENO, kNotice.data(), kNotice.size()) < 0) errno = error;
  } else if (now - first > kEchoMilliseconds) {
    _exit(kInterrupted);
  }
}

class Interrupt final : public kernels::StopSignal {
 public:
  bool raised() const override { return interrupted_at != 0; }
};

}  // namespace

const kernels::StopSignal& catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  static const Interrupt interrupt;
  return interrupt;
}

}  // namespace lockstep::cli
