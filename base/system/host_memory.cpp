#include "base/system/host_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>

namespace lockstep::inline base {
namespace {

// A file that is absent or says "max" sets no limit.
size_t limit_in(const std::filesystem::path& file) {
  size_t bytes = 0;
  return std::ifstream(file) >> bytes ? bytes : SIZE_MAX;
}

// A container mounts its own group at the top, where the folders of the group's path are absent.
size_t lowest_limit(std::filesystem::path folder, const std::filesystem::path& group,
                    const char* file) {
  size_t lowest = limit_in(folder / file);
  for (const std::filesystem::path& step : group.relative_path()) {
    folder /= step;
    lowest = std::min(lowest, limit_in(folder / file));
  }
  return lowest;
}

size_t page_size() { return sysconf(_SC_PAGESIZE); }

size_t physical_limit() {
  static const size_t limit =
      std::min(sysconf(_SC_PHYS_PAGES) * page_size(), control_group_limit());
  return limit;
}

}  // namespace

size_t control_group_limit(const std::filesystem::path& root) {
  const std::filesystem::path mounts = root / "sys/fs/cgroup";
  size_t lowest = SIZE_MAX;
  std::ifstream lines(root / "proc/self/cgroup");
  std::string number;
  std::string controller;  // It is empty in cgroup v2.
  std::string group;
  while (getline(lines, number, ':') && getline(lines, controller, ':') && getline(lines, group)) {
    if (controller.empty()) {
      lowest = std::min(lowest, lowest_limit(mounts, group, "memory.max"));
    } else if (controller == "memory") {
      lowest = std::min(lowest, lowest_limit(mounts / "memory", group, "memory.limit_in_bytes"));
    }
  }
  return lowest;
}

size_t host_memory_limit() {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min<size_t>(physical_limit(), address_space.rlim_cur);
}

size_t spare_host_memory() {
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return (physical_limit() - std::min(physical_limit(), resident_pages * page_size())) / 2;
}

// getrusage would count the program that started this one, too.
size_t peak_host_memory() {
  std::ifstream status("/proc/self/status");
  size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) break;
  }
  return kibibytes * 1024;
}

void PageReleaser::release_before(size_t index) {
  constexpr size_t kMinPagesPerCall = 16;
  const size_t end = std::min(index * element_, bytes_.size());
  if (end < released_ + kMinPagesPerCall * page_size()) return;
  void* start = bytes_.data() + released_;
  size_t size = end - released_;
  std::align(page_size(), page_size(), start, size);
  madvise(start, size - size % page_size(), MADV_DONTNEED);  // If it fails, the pages just stay.
  released_ = end - page_size();                             // The last page was not yet whole.
}

}  // namespace lockstep::inline base
