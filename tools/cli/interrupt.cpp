#include "tools/cli/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "tools/cli/commands/commands.hpp"

namespace lockstep::cli {
namespace {

// `timeout` and some batch systems send one signal twice: to the process, and to its group.
constexpr int64_t kDuplicateMilliseconds = 200;

std::atomic<int64_t> interrupted_at = 0;
std::atomic<const char*> temp_file_path = nullptr;

void write_from_handler(std::string_view notice) {
  const int error = errno;
  if (write(STDERR_FILENO, notice.data(), notice.size()) < 0) errno = error;
}

void quit_immediately(int /*number*/) {
  if (const char* path = temp_file_path) unlink(path);
  write_from_handler("\nInterrupted.\n");
  _exit(kInterrupted);
}

void on_signal(int number) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1000000 + 1;
  int64_t first = 0;
  if (interrupted_at.compare_exchange_strong(first, now)) {
    write_from_handler("\nStopping at the next safe point. Press Ctrl-C again to quit now.\n");
  } else if (now - first > kDuplicateMilliseconds) {
    quit_immediately(number);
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

void install_signal_handlers() {
  handle({SIGINT, SIGTERM, SIGUSR1}, quit_immediately);
  handle({SIGPIPE, SIGXFSZ}, SIG_IGN);
}

const kernels::StopSignal& catch_interrupts() {
  handle({SIGINT, SIGTERM, SIGUSR1}, on_signal);
  static const Interrupt interrupt;
  return interrupt;
}

void ignore_interrupts() { handle({SIGINT, SIGTERM, SIGUSR1}, SIG_IGN); }

TempFile::TempFile(std::string path) : path_(std::move(path)) { temp_file_path = path_.c_str(); }

TempFile::~TempFile() {
  unlink(path_.c_str());
  temp_file_path = nullptr;
}

}  // namespace lockstep::cli
