#pragma once

#include "studies/study.hpp"

namespace lockstep {

// Reads a study file and its events, and writes nothing. Each override is KEY=VALUE. Throws
// InputError for any fault in them.
Study load_study(const std::filesystem::path& path, const Names& overrides, const Warn& warn);

}  // namespace lockstep
