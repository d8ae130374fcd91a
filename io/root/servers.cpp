#include "io/root/servers.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/system/companion_files.hpp"
#include "base/text/text.hpp"

namespace lockstep::io::root {

bool is_available() { return find_companion("lockstep-root").has_value(); }

class Servers::Process {
 public:
  explicit Process(std::string program) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot start " + program);
    }
    socket = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], kServerSocket);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    // Errors come in replies. Outside its conda environment, ROOT also prints harmless lines.
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const std::array<char*, 2> arguments{program.data(), nullptr};
    const int error =
        posix_spawn(&id_, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == 0) return;
    close(socket);
    throw std::system_error(error, std::generic_category(), "cannot start " + program);
  }

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // The process holds nothing that needs saving.
  ~Process() {
    close(socket);
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    wait();
  }

  // Waits for a process that has hung up, and returns why it ended.
  std::string cause_of_end() {
    const int status = wait();
    if (WIFSIGNALED(status)) {
      return fmt::format("ROOT stopped with signal {}. The file may be damaged, or memory short",
                         WTERMSIG(status));
    }
    return fmt::format(
        "lockstep-root ended with status {}. If ROOT has moved or changed, build lockstep again",
        WEXITSTATUS(status));
  }

  int socket = -1;

 private:
  int wait() {
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
    id_ = 0;
    return status;
  }

  pid_t id_ = 0;
};

Servers::Servers() = default;
Servers::~Servers() = default;

std::shared_ptr<Servers> Servers::shared() {
  static std::mutex mutex;
  static std::weak_ptr<Servers> running;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Servers> servers = running.lock();
  if (!servers) running = servers = std::make_shared<Servers>();
  return servers;
}

std::unique_ptr<Servers::Process> Servers::take_idle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Process> process = std::move(idle_.back());
  idle_.pop_back();
  return process;
}

Message Servers::ask(const Message& request, const std::string& task) {
  std::unique_ptr<Process> process = take_idle();
  if (!process) {
    const std::optional<std::string> program = find_companion("lockstep-root");
    if (!program) {
      refuse(
          "cannot {}: this lockstep was built without ROOT, or lockstep-root is not beside it. "
          "Install ROOT, as with \"conda install -c conda-forge root_base\", and build again with "
          "root-config on the path. Or pass arrays from Python: read the tree with uproot, and "
          "give them to lockstep.run.",
          task);
    }
    process = std::make_unique<Process>(*program);
  }
  std::optional<Message> reply;
  if (send_message(process->socket, request)) reply = receive_message(process->socket);
  if (!reply) refuse("cannot {}: {}.", task, process->cause_of_end());
  if (reply->at(0) != "ok") refuse("cannot {}: {}.", task, escape_controls(reply->at(1)));
  reply->erase(reply->begin());
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(process));
  return std::move(*reply);
}

}  // namespace lockstep::io::root
