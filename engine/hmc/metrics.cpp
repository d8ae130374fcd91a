#include "engine/hmc/metrics.hpp"

#include <fmt/format.h>

namespace lockstep::hmc {
namespace {

constexpr double kMixedRHat = 1.05;
constexpr double kEnoughDraws = 100;

// The usual estimate is about the number of chains whenever they sit in different modes, or hardly
// move, and would then reward nothing but short trajectories.
double within_chain_ess(const Mixing& mixing, int chains) {
  constexpr double kRandomWalkEss = 3;  // A chain that is far from covering its range has this.
  double times = 1 / mixing.log_density.ess_within;
  for (const Diagnostics& probe : mixing.probes) times += 1 / probe.ess_within;
  const double harmonic_mean = static_cast<double>(mixing.probes.size() + 1) / times;
  return std::max(harmonic_mean - kRandomWalkEss * chains, 0.0);
}

}  // namespace

std::vector<MetricInfo> declare_metrics() {
  using enum Direction;
  return {
      {"ess_per_gradient", kMaximise,
       "The effective sample size within chains, per gradient; see "
       "[Objectives](bayesian-networks.md#objectives)."},
      {"esjd_per_gradient", kMaximise,
       "The expected squared jump distance of the chains' coordinates, per gradient."},
      {"acceptance_distance", kMinimise,
       "The distance of `acceptance` from `sampler.target_acceptance`."},
      {"acceptance", kNone, "The mean acceptance probability of the proposals."},
      {"divergences", kNone,
       "The draws whose trajectory ended with an energy that was not finite, or rose by over "
       "1,000."},
      {"r_hat", kNone,
       "Rank-normalised split R-hat: the worst among the log density and the probes: a network's "
       "predictions at some events, or a fit's parameters."},
      {"ess_bulk", kNone, "The lowest bulk effective sample size among those."},
      {"ess_tail", kNone, "The lowest tail effective sample size among those."},
      {"mc_error", kNone,
       "The largest Monte Carlo error of a probe's mean, in its own units; a class's are "
       "log-odds."},
      {"step_size", kNone, "The step size, as it was given or tuned."},
      {"leapfrog_steps", kNone, "The mean number of leapfrog steps in a draw."},
      {"gradients", kNone, "The gradient evaluations of all chains' draws, without the warm-up."}};
}

Metrics sampler_metrics(const Mixing& mixing, const Chains& chains, double target_acceptance) {
  const auto gradients = static_cast<double>(mixing.gradients);
  double error = 0;
  for (const Diagnostics& probe : mixing.probes) error = std::max(error, probe.mc_error);
  return {{"ess_per_gradient", within_chain_ess(mixing, chains.count) / gradients},
          {"esjd_per_gradient", mixing.jumps / gradients},
          {"acceptance_distance", std::abs(mixing.acceptance - target_acceptance)},
          {"acceptance", mixing.acceptance},
          {"divergences", static_cast<double>(mixing.divergences)},
          {"r_hat", mixing.r_hat()},
          {"ess_bulk", mixing.ess_bulk()},
          {"ess_tail", mixing.ess_tail()},
          {"mc_error", error},
          {"step_size", chains.trajectory.step_size},
          {"leapfrog_steps", gradients / static_cast<double>(mixing.draws)},
          {"gradients", gradients}};
}

std::string failure_of(const Mixing& mixing, const Chains& chains) {
  if (mixing.stuck_chains == 0) return {};
  const Trajectory& trajectory = chains.trajectory;
  const std::string cause =
      trajectory.is_cautious
          ? "the tuned step did not hold, so raise sampler.warmup or sampler.target_acceptance"
          : fmt::format("the step size {:.3g} is too {}", trajectory.step_size,
                        mixing.acceptance > 1 - 0.5 / chains.count ? "small" : "large");
  return fmt::format("{} of {} {} stuck, moving in fewer than 1 of 20 draws; {}",
                     mixing.stuck_chains, counted(chains.count, "chain"),
                     mixing.stuck_chains == 1 ? "was" : "were", cause);
}

Names mixing_warnings(const Metrics& metrics, std::string_view simpler) {
  Names warnings;
  const double r_hat = value_of(metrics, "r_hat");
  const double lowest = std::min(value_of(metrics, "ess_bulk"), value_of(metrics, "ess_tail"));
  if (!(r_hat <= kMixedRHat)) {
    warnings.push_back(fmt::format(
        "The chains have not mixed: R-hat is {}, and should be at most {}. The uncertainties may "
        "be wrong. Take a longer warm-up and more draws, or {}.",
        std::isfinite(r_hat) ? fmt::format("{:.3f}", r_hat) : "infinite", kMixedRHat, simpler));
  } else if (lowest < kEnoughDraws) {
    warnings.push_back(fmt::format(
        "The chains have barely mixed: their draws are worth only {:.0f} independent ones. Take "
        "more draws.",
        lowest));
  }
  if (const double divergences = value_of(metrics, "divergences"); divergences > 0) {
    warnings.push_back(fmt::format(
        "{} diverged, so the chains may miss a part of the posterior. Take smaller steps: raise "
        "sampler.target_acceptance, or lower a step_size that is given.",
        counted(static_cast<size_t>(divergences), "trajectory", "trajectories")));
  }
  return warnings;
}

}  // namespace lockstep::hmc
