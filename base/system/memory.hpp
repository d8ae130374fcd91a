// This file measures and lowers the process's use of host memory.
#pragma once

#include <span>
#include <vector>

namespace lockstep {

// Returns the peak resident set size in bytes, or 0 if the system does not tell.
size_t peak_host_memory();

// Keeps an array from being held twice while it is copied from front to back, by handing the pages
// that have been read back to the system.
class Drain {
 public:
  template <class T>
  explicit Drain(std::vector<T>& values)
      : bytes_(std::as_writable_bytes(std::span(values))), element_(sizeof(T)) {}

  // Releases the pages before this element, whose values are lost.
  void up_to(size_t index);

 private:
  std::span<std::byte> bytes_;
  size_t element_;
  size_t released_ = 0;  // in bytes
};

}  // namespace lockstep
