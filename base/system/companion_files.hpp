// This file finds the helper programs and modules that are installed with lockstep.
#pragma once

#include <filesystem>
#include <optional>

namespace lockstep::inline base {

// Looks beside the program or the Python module, and in ../lib/lockstep from there. Then it looks
// in the same way from each folder on the PATH.
std::optional<std::filesystem::path> find_companion(std::string_view name);

}  // namespace lockstep::inline base
