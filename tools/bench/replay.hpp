// A replay measures how many devices one controller and one store can keep busy.
//
// All but the devices is real. A simulated device sleeps for as long as stored trials took, and
// then reports their metrics and curves. It runs as many at a time as the real one did on average.
#pragma once

#include <filesystem>

#include "base/text/text.hpp"

namespace lockstep::bench {

struct Replay {
  size_t trials;
  double seconds;        // The search took so long.
  double trial_seconds;  // This is the mean.
  double busy_seconds;   // The trials would fill all devices for so long.
};

// The study is the one that ran last in the database. Each trial takes `stretch` times as long.
Replay replay_search(const std::filesystem::path& database, const Names& overrides, size_t devices,
                     double stretch);

}  // namespace lockstep::bench
