#include "tools/cli/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "tools/cli/commands/commands.hpp"

namespace lockstep::cli {
namespace {

// `timeout` and some batch systems send one signal twice: to the process, and to its group.
constexpr int64_t kEchoMilliseconds = 200;

std::atomic<int64_t> interrupted_at = 0;
std::atomic<const char*> passing_file = nullptr;

void tell_from_handler(std::string_view notice) {
  const int error = errno;
  if (write(STDERR_FILENO, notice.data(), notice.size()) < 0) errno = error;
}

void quit_at_once(int /*number*/) {
  if (const char* path = passing_file) unlink(path);
  tell_from_handler("\nInterrupted.\n");
  _exit(kInterrupted);
}

void on_signal(int number) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1000000 + 1;
  int64_t first = 0;
  if (interrupted_at.compare_exchange_strong(first, now)) {
    tell_from_handler("\nStopping at the next safe point. Press Ctrl-C again to quit now.\n");
  } else if (now - first > kEchoMilliseconds) {
    quit_at_once(number);
  }
}

void handle(std::initializer_list<int> signals, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  for (const int number : signals) sigaction(number, &action, nullptr);
}

class Interrupt final : public kernels::StopSignal {
 public:
  bool raised() const override { return interrupted_at != 0; }
};

}  // namespace

void take_over_signals() {
  handle({SIGINT, SIGTERM, SIGUSR1}, quit_at_once);
  handle({SIGPIPE, SIGXFSZ}, SIG_IGN);
}

const kernels::StopSignal& catch_interrupts() {
  handle({SIGINT, SIGTERM, SIGUSR1}, on_signal);
  static const Interrupt interrupt;
  return interrupt;
}

void leave_interrupts_to_others() { handle({SIGINT, SIGTERM, SIGUSR1}, SIG_IGN); }

PassingFile::PassingFile(std::string path) : path_(std::move(path)) {
  passing_file = path_.c_str();
}

PassingFile::~PassingFile() {
  unlink(path_.c_str());
  passing_file = nullptr;
}

}  // namespace lockstep::cli
