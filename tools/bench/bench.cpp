#include "tools/bench/bench.hpp"

#include <numbers>

#include "base/stopwatch.hpp"
#include "engine/mlp/family.hpp"

namespace lockstep {
namespace {

constexpr size_t kGpuPopulation = 1056;
constexpr size_t kCpuPopulation = 32;
constexpr int kEpochs = 6;

// Guessing gives ln 2. The best linear model gives 0.43, so beating that needs the hidden layers.
constexpr double kLossOfLearning = 0.9 * std::numbers::ln2;
constexpr double kLossBeyondLinear = 0.35;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

BenchResult run_workload(const Workload& workload, const Events& events, kernels::Device& device,
                         const std::string& precision, const Warn& warn) {
  EngineOptions options{.objective = "log_loss", .warn = warn};
  options.settings.set("precision", precision);
  const std::unique_ptr<Engine> engine = mlp::family().prepare(events, device, options);
  const size_t networks = device.name().starts_with("cpu") ? kCpuPopulation : kGpuPopulation;
  std::vector<Candidate> candidates;
  for (Config& config : benchmark_configs(workload.networks(networks), kEpochs)) {
    candidates.push_back({std::move(config)});
  }
  const std::unique_ptr<Population> population = engine->pack(candidates);

  std::vector<double> times;
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    const Stopwatch clock;
    population->advance(epoch, kernels::NeverStop());
    times.push_back(clock.seconds());
  }

  double connections = 0;
  std::vector<double> losses;
  for (const Evaluation& evaluation : population->evaluate()) {
    const double loss = value_of(evaluation.metrics, "log_loss");
    if (evaluation.state != Evaluation::State::kComplete || !(loss < kLossOfLearning)) {
      throw std::runtime_error(fmt::format("{}: network {} did not learn: its log loss is {}. {}",
                                           workload.name, losses.size(), loss, evaluation.reason));
    }
    connections += value_of(evaluation.metrics, "parameters");
    losses.push_back(loss);
  }
  if (median(losses) >= kLossBeyondLinear) {
    throw std::runtime_error(fmt::format("{}: the median log loss, {}, is that of a linear model.",
                                         workload.name, median(losses)));
  }
  const double seconds = median({times.begin() + 1, times.end()});
  return {.device = engine->description(),
          .networks = networks,
          .seconds = seconds,
          .first_seconds = times.front(),
          .gcups = connections * static_cast<double>(events.train.size()) / seconds / 1e9,
          .log_loss = median(losses)};
}

}  // namespace lockstep
