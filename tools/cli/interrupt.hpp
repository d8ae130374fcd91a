// What signals do to the program.
#pragma once

#include <string>

#include "kernels/common/device.hpp"

namespace lockstep::cli {

// From now on SIGINT and SIGTERM end the process with kInterrupted. A closed pipe and a limit on
// the size of files make a write fail, instead of killing the process.
void take_over_signals();

// From now on the first SIGINT or SIGTERM raises the returned signal. A second one ends the process
// at once, which loses nothing committed.
const kernels::StopSignal& catch_interrupts();
// For a rank that rank 0 will stop. Batch systems send their signal to all ranks.
void leave_interrupts_to_others();

// Removes any file of this name when it goes, or when an interrupt ends the process. One at a time.
class PassingFile {
 public:
  explicit PassingFile(std::string path);
  ~PassingFile();
  PassingFile(const PassingFile&) = delete;
  PassingFile& operator=(const PassingFile&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace lockstep::cli
