// This file runs servers, one for each thread that asks at the same time.
#pragma once

#include <memory>
#include <mutex>

#include "io/served/protocol.hpp"

namespace lockstep::io::served {

// Returns whether lockstep-root is beside this program, or on the path.
bool is_available();

// Names the Python that runs table_server.py, unless LOCKSTEP_PYTHON does. It is python3 until
// then.
void set_python(std::string program);

// Returns the text of table_server.py.
std::string_view table_server_script();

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
  std::mutex mutex_;
  std::vector<std::unique_ptr<Process>> idle_;
};

}  // namespace lockstep::io::served
