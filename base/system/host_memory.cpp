#include "base/system/host_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace lockstep {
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
  std::string controller;  // empty in version 2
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

}  // namespace lockstep
