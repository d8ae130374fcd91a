// This file tells how much host memory this process may use, and how much it has used.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

namespace lockstep::inline base {

// Returns the lowest limit of this process's control groups and their parents, or SIZE_MAX. `root`
// is the folder that holds proc/ and sys/.
size_t control_group_limit(const std::filesystem::path& root = "/");

// Returns the least of the machine's memory, the control group's limit and the address space limit.
size_t host_memory_limit();

// Returns half of what the machine or the control group has beyond what this process holds.
size_t spare_host_memory();

// Returns the peak resident set size in bytes, or 0 if the system does not tell.
size_t peak_host_memory();

// Keeps an array from being held twice while it is copied from front to back, by handing the pages
// that have been read back to the system.
class PageReleaser {
 public:
  template <class T>
  explicit PageReleaser(std::vector<T>& values)
      : bytes_(std::as_writable_bytes(std::span(values))), element_(sizeof(T)) {}

  // Releases the pages before this element, whose values are lost.
  void release_before(size_t index);

 private:
  std::span<std::byte> bytes_;
  size_t element_;
  size_t released_ = 0;  // in bytes
};

}  // namespace lockstep::inline base
