#include "base/system/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>

namespace lockstep {
namespace {

size_t page_size() {
  static const size_t size = sysconf(_SC_PAGESIZE);
  return size;
}

}  // namespace

// getrusage would count the program that started this one, too.
size_t peak_host_memory() {
  std::ifstream status("/proc/self/status");
  size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) break;
  }
  return kibibytes * 1024;
}

void Drain::up_to(size_t index) {
  constexpr size_t kMinPagesPerCall = 16;
  const size_t end = std::min(index * element_, bytes_.size());
  if (end < released_ + kMinPagesPerCall * page_size()) return;
  void* start = bytes_.data() + released_;
  size_t size = end - released_;
  std::align(page_size(), page_size(), start, size);
  madvise(start, size - size % page_size(), MADV_DONTNEED);  // If it fails, the pages just stay.
  released_ = end - page_size();                             // The last page was not yet whole.
}

}  // namespace lockstep
