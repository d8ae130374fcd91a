#include "io/served/servers.hpp"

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

namespace lockstep::io::served {
namespace {

std::string& python_program() {
  static std::string program = "python3";
  return program;
}

}  // namespace

void set_python(std::string program) { python_program() = std::move(program); }

class Servers::Process {
 public:
  explicit Process(Names command) {
    const std::string program = command.front();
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
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(),
                           [](std::string& word) { return word.data(); });
    const int error =
        posix_spawnp(&id_, program.c_str(), &actions, nullptr, arguments.data(), environ);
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
  std::string cause_of_end(bool is_root) {
    const int status = wait();
    if (WIFSIGNALED(status)) {
      return fmt::format("{} stopped with signal {}. The file may be damaged, or memory short",
                         is_root ? "ROOT" : "Python", WTERMSIG(status));
    }
    if (!is_root) return fmt::format("Python ended with status {}", WEXITSTATUS(status));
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

Servers::Servers(Program program) : program_(program) {
  if (program == Program::kRoot) root_program_ = find_companion("lockstep-root");
}

Servers::~Servers() = default;

std::shared_ptr<Servers> Servers::of_root() {
  static std::mutex mutex;
  static std::weak_ptr<Servers> running;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Servers> servers = running.lock();
  if (!servers) running = servers = std::make_shared<Servers>(Program::kRoot);
  return servers;
}

std::unique_ptr<Servers::Process> Servers::take_idle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Process> process = std::move(idle_.back());
  idle_.pop_back();
  return process;
}

std::unique_ptr<Servers::Process> Servers::start(const std::string& task) const {
  if (root_program_) return std::make_unique<Process>(Names{*root_program_});
  const bool is_root = program_ == Program::kRoot;
  const char* named = std::getenv("LOCKSTEP_PYTHON");
  // It makes a module of its first argument, and runs its second. Python would otherwise import
  // from the working folder, which holds the user's files.
  const std::string script =
      "import sys; sys.path = [one for one in sys.path if one]; "
      "module = sys.modules['table_server'] = type(sys)('table_server'); "
      "exec(sys.argv[1], vars(module)); exec(sys.argv[2])";
  try {
    return std::make_unique<Process>(
        Names{named != nullptr ? named : python_program(), "-c", script,
              std::string(table_server_script()),
              std::string(is_root ? root_server_script() : table_server_script())});
  } catch (const std::system_error& error) {
    refuse("cannot {}: {}. Install Python with {}, or name such a Python in LOCKSTEP_PYTHON.", task,
           error.what(), is_root ? "uproot" : "pyarrow and openpyxl");
  }
}

Message Servers::ask(const Message& request, const std::string& task) {
  std::unique_ptr<Process> process = take_idle();
  if (!process) process = start(task);
  std::optional<Message> reply;
  if (send_message(process->socket, request)) reply = receive_message(process->socket);
  if (!reply) refuse("cannot {}: {}.", task, process->cause_of_end(root_program_.has_value()));
  if (reply->at(0) != "ok") refuse("cannot {}: {}.", task, escape_controls(reply->at(1)));
  reply->erase(reply->begin());
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(process));
  return std::move(*reply);
}

}  // namespace lockstep::io::served
