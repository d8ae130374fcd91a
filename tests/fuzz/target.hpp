// This file declares what each fuzz target defines, and what the driver gives it.
#pragma once

#include <filesystem>

#include "base/text/text.hpp"

namespace lockstep::fuzz {

// Returns valid inputs, from which the fuzzer starts.
Names seeds();
// It may throw InputError. Any other exception is a finding.
void exercise(std::string_view bytes);

// Writes a file in this process's own folder.
std::filesystem::path scratch_file(const std::string& name, std::string_view bytes);
// Throws if the claim does not hold, which the fuzzer reports as a finding.
void require(bool holds, const char* claim);

inline void ignore(const std::string& /*warning*/) {}

}  // namespace lockstep::fuzz
