// Runs a program that lies beside the tests.
#pragma once

#include <sys/types.h>

#include "tests/support/workspace.hpp"

namespace lockstep::test {

struct Exit {
  int status;  // 128 + the signal, if one ended it
  std::string out, err;
};

class Process {
 public:
  // Starts it in the workspace's folder.
  Process(const Workspace& workspace, Names arguments, const std::string& name = "lockstep");
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void send(int signal) const;
  Exit wait();

 private:
  const Workspace& workspace_;
  pid_t id_ = 0;
};

class OfTheProgram : public testing::Test {
 protected:
  Exit execute(const Names& arguments) const { return Process(workspace_, arguments).wait(); }
  // These two expect it to succeed.
  std::string output(const Names& arguments) const;
  Json json(Names arguments) const;

  Workspace workspace_;
};

}  // namespace lockstep::test
