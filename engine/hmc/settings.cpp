#include "engine/hmc/settings.hpp"

#include "base/error.hpp"
#include "engine/hmc/diagnostics.hpp"
#include "search/space/parameter.hpp"

namespace lockstep::engine::hmc {

void Settings::check() const {
  const auto require = [](const char* name, double value, const search::Limits& limits) {
    if (limits.admit(value)) return;
    refuse("the sampler's {} is {}, and must be a number {}.", name, value, limits.text());
  };
  require("chains", chains, {1, kMaxChains});
  require("warmup", warmup, {0, kMaxDraws});
  require("draws", draws, {kMinDraws, kMaxDraws});
  require("keep", keep, {.low = 1});
  require("target_acceptance", target_acceptance, {0, 1, true, true});
  require("max_leapfrog_steps", max_leapfrog_steps, {1, kMaxLeapfrogSteps});
  require("step_size", step_size.value_or(1), {.low_excluded = true});
  require("leapfrog_steps", leapfrog_steps.value_or(1), {1, kMaxLeapfrogSteps});
  require("jitter", jitter, {0, 1});
  if (warmup >= kMinWarmup) return;
  const auto too_short = [&](const char* what, const char* key) {
    refuse("a warm-up of {} is too short to tune the {}. Raise warmup to {} or more, or give {}.",
           warmup, what, kMinWarmup, key);
  };
  if (!step_size) too_short("step size", "a step_size");
  if (!leapfrog_steps) too_short("trajectories' length", "leapfrog_steps");
  if (adapted_mass.value_or(false)) too_short("mass matrix", "a unit one");
}

}  // namespace lockstep::engine::hmc
