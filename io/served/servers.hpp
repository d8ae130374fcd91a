// This file runs servers, one for each thread that asks at the same time.
#pragma once

#include <memory>
#include <mutex>

#include "io/served/protocol.hpp"

namespace lockstep::io::served {

// Names the Python that runs the scripts, unless LOCKSTEP_PYTHON does. It is python3 until then.
void set_python(std::string program);

// These return the texts of table_server.py and root_server.py.
std::string_view table_server_script();
std::string_view root_server_script();

class Servers {
 public:
  enum class Program { kRoot, kPython };

  // Returns the servers that all ROOT files share. They end when the last pointer is destroyed.
  static std::shared_ptr<Servers> of_root();

  explicit Servers(Program program);
  ~Servers();
  Servers(const Servers&) = delete;
  Servers& operator=(const Servers&) = delete;

  // Returns the reply without its "ok". Throws an InputError that starts "cannot TASK".
  Message ask(const Message& request, const std::string& task);

 private:
  class Process;

  std::unique_ptr<Process> take_idle();
  std::unique_ptr<Process> start(const std::string& task) const;

  Program program_;
  std::optional<std::string> root_program_;  // Without it, uproot serves ROOT files.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Process>> idle_;
};

}  // namespace lockstep::io::served
