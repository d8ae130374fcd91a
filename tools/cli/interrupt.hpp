// These functions set how the program handles signals.
#pragma once

#include <string>

#include "kernels/common/device.hpp"

namespace lockstep::cli {

// From now on SIGINT and SIGTERM end the process with kInterrupted. A closed pipe and a limit on
// the size of files make a write fail, instead of killing the process.
void install_signal_handlers();

// From now on the first SIGINT or SIGTERM raises the returned signal. A second one ends the process
// at once, which loses nothing committed.
const kernels::StopSignal& catch_interrupts();
// Worker ranks call this. Batch systems signal every rank, but rank 0 must stop the others.
void ignore_interrupts();

// A TempFile removes its file when it is destroyed, or when an interrupt ends the process. Only one
// may exist at a time.
class TempFile {
 public:
  explicit TempFile(std::string path);
  ~TempFile();
  TempFile(const TempFile&) = delete;
  TempFile& operator=(const TempFile&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace lockstep::cli
