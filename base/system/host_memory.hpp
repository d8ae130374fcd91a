// These functions say how much host memory this process may use.
#pragma once

#include <filesystem>

namespace lockstep {

// Returns the lowest limit of this process's control groups and their parents, or SIZE_MAX. `root`
// is the folder that holds proc/ and sys/.
size_t control_group_limit(const std::filesystem::path& root = "/");

// Returns the least of the machine's memory, the control group's limit and the address space limit.
size_t host_memory_limit();

// Returns half of what the machine or the control group has beyond what this process holds.
size_t spare_host_memory();

}  // namespace lockstep
