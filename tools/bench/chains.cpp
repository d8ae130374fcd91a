// This file times HMC on Bayesian networks, as a study of step sizes runs it.

#include <numeric>

#include "base/system/stopwatch.hpp"
#include "tools/bench/workloads.hpp"

namespace lockstep::bench {
namespace {

constexpr size_t kChainsPerTrial = 8;
constexpr int kRounds = 4;
constexpr int kTrajectories = 5;  // per round
constexpr double kMinAcceptance = 0.8;
constexpr double kMinR2 = 0.85;  // The best linear model reaches 0.8.

search::Layers widths_of(const ChainWorkload& workload) {
  return workload.is_deep ? search::Layers{28, 16, 16, 16, 2} : search::Layers{19, 10, 1};
}

// Returns trials whose step sizes cover the last fifth up to the largest.
std::vector<engine::Candidate> sampler_trials(const ChainWorkload& workload, size_t count) {
  const search::Layers widths = widths_of(workload);
  search::Config own;
  own.set("hidden", search::Layers(widths.begin() + 1, widths.end() - 1));
  if (workload.is_deep) {
    own.set("noise_shape", "student_t");
    own.set("prior_scales", "inferred");
    own.set("start", "mlp");
    own.set("start_epochs", int64_t{3});
  } else {
    own.set("noise_scale", 1.0);
  }
  const double largest = workload.is_deep ? 5e-5 : 3e-4;
  std::vector<engine::Candidate> trials;
  for (size_t i = 0; i < count; ++i) {
    search::Config config = search::defaults_of(
        engine::create_family("bnn")->spec().of(engine::Task::kRegression).parameters, own);
    config.set("step_size",
               largest * (1 - 0.2 * static_cast<double>(i) / static_cast<double>(count)));
    config.set("leapfrog_steps", int64_t{100});
    config.set("jitter", 0.0);
    config.set("replicate", static_cast<int64_t>(i));
    trials.push_back({config});
  }
  return trials;
}

}  // namespace

const std::vector<ChainWorkload>& chain_workloads() {
  static const std::vector<ChainWorkload> all{
      {"hmc-many", kGpuPopulation, 32}, {"hmc-few", 8, 8}, {"hmc-deep", kGpuPopulation, 16, true}};
  return all;
}

ChainTiming time_chains(const ChainWorkload& workload, size_t chains, const BenchContext& context) {
  const search::Layers widths = widths_of(workload);
  const SyntheticData events{
      .function = TargetFunction::kSurface, .inputs = widths.front(), .training = 10000};
  const size_t each = std::gcd(chains, kChainsPerTrial);
  const std::vector<engine::Candidate> trials = sampler_trials(workload, chains / each);
  engine::TrainerOptions options{
      .objective = "r2",
      .settings = search::defaults_of(engine::create_family("bnn")->spec().settings),
      .warn = context.warn,
      .first = trials.front().config};
  options.settings.set("precision", context.precision);
  options.settings.set("sampler.chains", static_cast<int64_t>(each));
  options.settings.set("sampler.warmup", int64_t{0});
  options.settings.set("sampler.draws", int64_t{kRounds * kTrajectories});
  options.settings.set("sampler.keep", int64_t{1});
  const std::unique_ptr<engine::Trainer> trainer =
      engine::create_family("bnn")->make_trainer(events.generate(), context.device, options);

  ChainTiming timing{.device = trainer->description(), .chains = chains};
  std::vector<double> seconds(kRounds);
  for_each_wave(*trainer, trials, context, [&](engine::Population& population) {
    for (int round = 0; round < kRounds; ++round) {
      const Stopwatch clock;
      population.advance((round + 1) * kTrajectories, kernels::NeverStop());
      seconds[round] += clock.seconds();
    }
    for (const engine::Evaluation& trial : population.evaluate()) {
      const double acceptance = engine::value_of(trial.metrics, "acceptance");
      const double r2 = engine::value_of(trial.metrics, "r2");
      if (!(acceptance >= kMinAcceptance) || !(r2 >= kMinR2)) {
        throw std::runtime_error(
            fmt::format("the chains of {} did not sample: a trial has acceptance {:.3g} and r2 "
                        "{:.3g}, and needs {} and {}.",
                        workload.name, acceptance, r2, kMinAcceptance, kMinR2));
      }
      timing.acceptance = std::min(timing.acceptance, acceptance);
      timing.r2 = std::min(timing.r2, r2);
      timing.gradients += engine::value_of(trial.metrics, "gradients") / kRounds;
    }
  });
  timing.first_seconds = seconds.front();
  timing.seconds = median({seconds.begin() + 1, seconds.end()});
  timing.flops = timing.gradients * events.training * flops_per_event(widths);
  return timing;
}

}  // namespace lockstep::bench
