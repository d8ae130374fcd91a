// This file tells how this lockstep was built.
#pragma once

#include <string>

namespace lockstep::inline base {

std::string version();
std::string compiler_version();
// Returns a text such as "Release, CUDA 13.0 for 90-real, without ROOT, MPI 3.1, reports".
std::string build_options();

}  // namespace lockstep::inline base
