// These functions format the times, memory peaks and kernel counts that --profile shows.
#pragma once

#include "base/json.hpp"
#include "studies/run/profile.hpp"

namespace lockstep::cli {

struct MemoryPeaks {
  size_t host, device;  // in bytes
};

// Prints to stderr.
void print_profile(const Profile& profile, const MemoryPeaks& peaks);
Json profile_json(const Profile& profile, const MemoryPeaks& peaks);

}  // namespace lockstep::cli
