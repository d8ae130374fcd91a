// How a group of chains is run.
#pragma once

#include <cstdint>
#include <optional>

namespace lockstep::hmc {

constexpr int kShortestTuning = 20;  // the warm-up that can find a step size
constexpr int kMostChains = 65536;
constexpr int kMostDraws = 1000000000;
constexpr int kMostLeapfrogSteps = 100000;

// What has no value is tuned.
struct Settings {
  int chains = 8;
  int warmup = 500;
  int draws = 500;  // of each chain
  int keep = 1000;  // of all chains' draws, evenly thinned; at least one of each chain
  double target_acceptance = 0.65;
  int max_leapfrog_steps = 512;  // that tuning may choose
  std::optional<double> step_size;
  std::optional<int> leapfrog_steps;
  double jitter = 0.5;
  // Whether the draws use the warm-up's mass matrix. By default, unless there is a step size.
  std::optional<bool> adapted_mass;

  // Throws InputError, naming the field, unless they make sense.
  void check() const;
};

}  // namespace lockstep::hmc
