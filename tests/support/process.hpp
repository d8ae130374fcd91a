// Runs a program that lies beside the tests.
#pragma once

#include <sys/types.h>

#include "tests/support/workspace.hpp"

namespace lockstep::test {

struct Exit {
  int status;  // 128 + the signal, if one ended it
  std::string out, err;
};

// What the system puts in its way.
struct Hardships {
  std::optional<size_t> file_bytes;    // the most in any file, as if the disk were then full
  std::optional<size_t> memory_bytes;  // not under AddressSanitizer, which reserves terabytes
  bool obeys_permissions = false;      // even if root runs the tests
  bool hides_gpus = false;
  std::optional<int> broken_pipe;  // this descriptor is a pipe that nobody reads
  std::string output_file;         // for stdout, such as /dev/full
};

// Whether Hardships::obeys_permissions works here.
bool can_obey_permissions();

class Process {
 public:
  // Starts it in the workspace's folder.
  Process(const Workspace& workspace, Names arguments, const std::string& name = "lockstep",
          const Hardships& hardships = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void send(int signal) const;
  Exit wait();

 private:
  const Workspace& workspace_;
  std::string out_, err_;  // the names of its files
  pid_t id_ = 0;
};

class OfTheProgram : public testing::Test {
 protected:
  Exit execute(const Names& arguments, const Hardships& hardships = {}) const {
    return Process(workspace_, arguments, "lockstep", hardships).wait();
  }
  // These two expect it to succeed.
  std::string output(const Names& arguments) const;
  Json json(Names arguments) const;

  Workspace workspace_;
};

}  // namespace lockstep::test
