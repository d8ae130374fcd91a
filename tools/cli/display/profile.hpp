// What `run --profile` shows.
#pragma once

#include "base/json.hpp"
#include "studies/run/profile.hpp"

namespace lockstep::cli {

// In bytes.
struct MemoryPeaks {
  size_t host, device;
};

// A table on stderr.
void print_profile(const Profile& profile, const MemoryPeaks& peaks);
Json profile_json(const Profile& profile, const MemoryPeaks& peaks);

}  // namespace lockstep::cli
