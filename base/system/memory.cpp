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

// The whole pages among these bytes lose their values.
void discard_pages(std::span<std::byte> bytes) {
  void* start = bytes.data();
  size_t size = bytes.size();
  if (std::align(page_size(), page_size(), start, size) == nullptr) return;
  madvise(start, size - size % page_size(), MADV_DONTNEED);  // if it fails, the pages just stay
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
  constexpr size_t kPagesWorthACall = 16;
  const size_t end = std::min(index * element_, bytes_.size());
  if (end < drained_ + kPagesWorthACall * page_size()) return;
  discard_pages(bytes_.subspan(drained_, end - drained_));
  drained_ = end - page_size();  // the last page was not yet whole
}

}  // namespace lockstep
