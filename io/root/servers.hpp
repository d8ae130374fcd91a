// This file runs copies of lockstep-root, one for each thread that asks at the same time.
#pragma once

#include <memory>
#include <mutex>

#include "io/root/protocol.hpp"

namespace lockstep::io::root {

// Returns whether lockstep-root is beside this program, or on the path.
bool is_available();

class Servers {
 public:
  // The servers end when the last pointer to them is destroyed.
  static std::shared_ptr<Servers> shared();

  Servers();
  ~Servers();
  Servers(const Servers&) = delete;
  Servers& operator=(const Servers&) = delete;

  // Returns the reply without its "ok". Throws an InputError that starts "cannot TASK".
  Message ask(const Message& request, const std::string& task);

 private:
  class Process;

  std::unique_ptr<Process> take_idle();

  std::mutex mutex_;
  std::vector<std::unique_ptr<Process>> idle_;
};

}  // namespace lockstep::io::root
