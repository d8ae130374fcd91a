#include "tests/support/process.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

namespace lockstep::test {
namespace {

constexpr int kCannotStart = 127;

std::vector<char*> pointers_to(Names& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// What follows runs between fork and exec, where nothing may allocate.

bool give_up_overriding_permissions() {
  return geteuid() != 0 || prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) == 0;
}

bool redirect(int descriptor, const std::string& file) {
  return dup2(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), descriptor) >= 0;
}

bool break_pipe(int descriptor) {
  int ends[2];
  return pipe2(ends, O_CLOEXEC) == 0 && dup2(ends[1], descriptor) >= 0;
}

template <class Resource>
bool cap(Resource resource, std::optional<size_t> most) {
  const rlimit limit{most.value_or(0), most.value_or(0)};
  return !most || setrlimit(resource, &limit) == 0;
}

bool impose(const ProcessLimits& limits) {
#ifndef __SANITIZE_ADDRESS__
  if (!cap(RLIMIT_AS, limits.memory_bytes)) return false;
#endif
  return cap(RLIMIT_FSIZE, limits.file_bytes) &&
         (!limits.obeys_permissions || give_up_overriding_permissions()) &&
         (!limits.broken_pipe || break_pipe(*limits.broken_pipe)) &&
         (limits.output_file.empty() || redirect(STDOUT_FILENO, limits.output_file));
}

}  // namespace

bool can_obey_permissions() {
  const pid_t id = fork();
  if (id == 0) _exit(give_up_overriding_permissions() ? 0 : 1);
  int status = -1;
  waitpid(id, &status, 0);
  return status == 0;
}

Process::Process(const Workspace& workspace, Names arguments, const std::string& name,
                 const ProcessLimits& limits)
    : workspace_(workspace) {
  static int started = 0;
  out_ = fmt::format("stdout-{}", ++started);
  err_ = fmt::format("stderr-{}", started);
  const auto program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
  arguments.insert(arguments.begin(), program);
  Names variables;
  if (limits.hides_gpus) variables.emplace_back("CUDA_VISIBLE_DEVICES=-1");
  for (char* const* variable = environ; *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> environment = pointers_to(variables);
  const std::string folder = workspace.path(".");

  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), program);
  if (id_ > 0) return;
  if (chdir(folder.c_str()) == 0 && redirect(STDOUT_FILENO, out_) &&
      redirect(STDERR_FILENO, err_) && impose(limits)) {
    execve(argv[0], argv.data(), environment.data());
  }
  _exit(kCannotStart);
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
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), workspace_.read(out_),
          workspace_.read(err_)};
}

std::string ProgramTest::output(const Names& arguments) const {
  const Exit exit = execute(arguments);
  EXPECT_EQ(exit.status, 0) << exit.err;
  return exit.out;
}

Json ProgramTest::json(Names arguments) const {
  arguments.emplace_back("--json");
  return Json::parse(output(arguments));
}

}  // namespace lockstep::test
