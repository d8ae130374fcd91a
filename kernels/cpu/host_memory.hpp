// The memory that the CPU back end may take.
#pragma once

#include <filesystem>

#include "kernels/common/device.hpp"

namespace lockstep::kernels {

// Aligned to kAllocationAlignment. A large array takes up memory only as it is written.
DeviceMemory allocate_zeroed(size_t bytes);

// The lowest limit of this process's control groups and those above them, or SIZE_MAX. `root` is
// where proc/ and sys/ are.
size_t control_group_limit(const std::filesystem::path& root = "/");

// Half of what the machine or the control group has beyond what this process holds.
size_t spare_host_memory();

}  // namespace lockstep::kernels
