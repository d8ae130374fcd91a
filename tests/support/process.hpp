// A Process runs a program that was built beside the tests.
#pragma once

#include <sys/types.h>

#include "tests/support/workspace.hpp"

namespace lockstep::test {

struct Exit {
  int status;  // A signal gives 128 plus its number.
  std::string out, err;
};

// These are the limits and failures that the system imposes on the process.
struct ProcessLimits {
  std::optional<size_t> file_bytes;    // No file may grow larger, as if the disk were full.
  std::optional<size_t> memory_bytes;  // AddressSanitizer reserves terabytes, so it ignores this.
  bool obeys_permissions = false;      // This holds even if root runs the tests.
  bool hides_gpus = false;
  std::optional<int> broken_pipe;  // This descriptor becomes a pipe that nobody reads.
  std::string output_file;         // This replaces stdout, with /dev/full for example.
};

// Returns whether obeys_permissions works here.
bool can_obey_permissions();

class Process {
 public:
  // The program starts in the workspace's folder.
  Process(const Workspace& workspace, Names arguments, const std::string& name = "lockstep",
          const ProcessLimits& limits = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void send(int signal) const;
  Exit wait();

 private:
  const Workspace& workspace_;
  std::string out_, err_;  // These name the files of stdout and stderr.
  pid_t id_ = 0;
};

class ProgramTest : public StudyTest {
 protected:
  Exit execute(const Names& arguments, const ProcessLimits& limits = {}) const {
    return Process(workspace_, arguments, "lockstep", limits).wait();
  }
  // These two expect it to succeed.
  std::string output(const Names& arguments) const;
  Json json(Names arguments) const;
};

}  // namespace lockstep::test
