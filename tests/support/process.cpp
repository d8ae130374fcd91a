#include "tests/support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include <nlohmann/json.hpp>

namespace lockstep::test {

Process::Process(const Workspace& workspace, Names arguments, const std::string& name)
    : workspace_(workspace) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
  arguments.insert(arguments.begin(), program);
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, workspace.path(".").c_str());
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout", kFlags, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr", kFlags, 0600);
  const int error = posix_spawn(&id_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), program);
}

Process::~Process() {
  if (id_ == 0) return;
  send(SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::send(int signal) const { kill(id_, signal); }

Exit Process::wait() {
  int status = 0;
  waitpid(id_, &status, 0);
  id_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          workspace_.read("stdout"), workspace_.read("stderr")};
}

std::string OfTheProgram::output(const Names& arguments) const {
  const Exit exit = execute(arguments);
  EXPECT_EQ(exit.status, 0) << exit.err;
  return exit.out;
}

Json OfTheProgram::json(Names arguments) const {
  arguments.emplace_back("--json");
  return Json::parse(output(arguments));
}

}  // namespace lockstep::test
