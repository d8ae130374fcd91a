#include "base/version.hpp"

namespace lockstep::inline base {

std::string version() { return LOCKSTEP_VERSION; }
std::string compiler_version() { return __VERSION__; }
std::string build_options() { return LOCKSTEP_BUILD_OPTIONS; }

}  // namespace lockstep::inline base
