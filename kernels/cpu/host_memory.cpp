#include "kernels/cpu/host_memory.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace lockstep::kernels {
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

size_t resident_pages() {
  size_t mapped = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident;
}

}  // namespace

DeviceMemory allocate_zeroed(size_t bytes) {
  size_t room = bytes + kAllocationAlignment;
  void* const block = std::calloc(room, 1);
  if (block == nullptr) throw std::bad_alloc();
  void* start = block;
  return {static_cast<std::byte*>(std::align(kAllocationAlignment, bytes, start, room)),
          [block](std::byte* /*start*/) { std::free(block); }};
}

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

size_t spare_host_memory() {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  static const size_t limit = std::min(sysconf(_SC_PHYS_PAGES) * page, control_group_limit());
  return (limit - std::min(limit, resident_pages() * page)) / 2;
}

}  // namespace lockstep::kernels
