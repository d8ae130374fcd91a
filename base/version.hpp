#pragma once

#include <string>

namespace lockstep {

std::string version();
std::string compiler_version();

}  // namespace lockstep
