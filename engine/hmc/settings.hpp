// These settings say how a group of chains is run.
#pragma once

#include <optional>

namespace lockstep::engine::hmc {

constexpr int kMinWarmup = 20;  // A shorter warm-up cannot find a step size.
constexpr int kMaxChains = 65536;
constexpr int kMaxDraws = 1000000000;
constexpr int kMaxLeapfrogSteps = 100000;

// The warm-up chooses the number of steps that gives most of this for each gradient. ChEES follows
// the posterior's widest directions.
enum class Efficiency { kChees, kEffectiveDraws, kJumpDistance };

// A setting without a value is tuned.
struct Settings {
  int chains = 8;
  int warmup = 500;
  int draws = 500;  // Each chain makes so many.
  int keep = 1000;  // All chains' draws are thinned evenly to so many, with at least one of each.
  double target_acceptance = 0.65;
  int max_leapfrog_steps = 512;  // Tuning chooses no more than this.
  std::optional<double> step_size;
  std::optional<int> leapfrog_steps;
  double jitter = 0.5;
  // If true, the draws use the warm-up's mass matrix. The default is true without a step size.
  std::optional<bool> adapted_mass;

  // Throws InputError, naming the field, unless they make sense.
  void check() const;
};

}  // namespace lockstep::engine::hmc
