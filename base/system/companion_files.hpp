// Files that are built and installed with lockstep, and that it starts or loads.
#pragma once

#include <filesystem>
#include <optional>

namespace lockstep {

// Beside the program or the Python module, in ../lib/lockstep from there, or likewise from a folder
// on the PATH.
std::optional<std::filesystem::path> find_companion(std::string_view name);

}  // namespace lockstep
