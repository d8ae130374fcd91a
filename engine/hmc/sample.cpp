#include "lockstep/engine/hmc/sample.hpp"

#include "base/error.hpp"
#include "engine/hmc/warmup.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::engine::hmc {
namespace {

std::vector<double> starts_of(const Problem& problem, int chains) {
  const std::vector<double>& given = problem.starts;
  std::vector<double> starts(static_cast<size_t>(chains) * problem.dimension);
  if (!given.empty() && given.size() != starts.size() && std::ssize(given) != problem.dimension) {
    refuse("there are {} starting values. Give {}, for all chains, or {}.", given.size(),
           problem.dimension, starts.size());
  }
  kernels::RandomSequence random(problem.seed, kernels::Stream::kChainStart);
  for (size_t i = 0; i < starts.size(); ++i) {
    starts[i] = given.empty() ? 4 * random.uniform() - 2 : given[i % given.size()];
  }
  return starts;
}

ProbeSet probes_of(const Problem& problem) {
  if ((problem.quantity_count > 0) != static_cast<bool>(problem.quantities)) {
    refuse("give both quantities and quantity_count, or neither.");
  }
  if (problem.quantities) return {problem.quantity_count, [&] { return problem.quantities; }};
  const auto copy = [](std::span<const double> position, std::span<double> values) {
    std::ranges::copy(position, values.begin());
  };
  return {static_cast<size_t>(problem.dimension), [=] { return copy; }};
}

}  // namespace

Posterior sample(const Problem& problem, const Settings& settings, kernels::Device& device) {
  settings.check();
  if (problem.dimension < 1 || !problem.chains) {
    refuse("a problem needs chains, and a dimension of 1 or more.");
  }
  const ProbeSet probes = probes_of(problem);
  SegmentRunner runner(device);
  Warmup warmup(WarmupPlan::of(settings), kernels::make_key(problem.seed), problem.dimension,
                starts_of(problem, settings.chains));
  runner.run({{&warmup, 0, 1}}, problem.chains, kernels::NeverStop());
  Sampling sampling(warmup.tuned_chains(settings), {0, settings.draws, settings.keep}, probes);
  runner.run({{&sampling, 0, 1}}, problem.chains, kernels::NeverStop());

  Posterior posterior{sampling.kept(), sampling.mixing(), sampling.chains().trajectory};
  for (const Transition& transition : posterior.draws.transitions) {
    if (std::isfinite(transition.log_density)) continue;
    refuse("the log density is {} where a chain starts. Give starts at which it is finite.",
           transition.log_density);
  }
  return posterior;
}

}  // namespace lockstep::engine::hmc
