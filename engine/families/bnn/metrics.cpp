#include "engine/families/bnn/metrics.hpp"

#include "engine/evaluation/supervised_metrics.hpp"

namespace lockstep::bnn {
namespace {

constexpr double kAtTheFloor = 1.3;  // a noise further above it hardly feels it

}  // namespace

std::vector<MetricInfo> declare_metrics(Task task) {
  std::vector<MetricInfo> all = hmc::declare_metrics();
  all.push_back({"log_predictive_density", Direction::kMaximise,
                 "The mean over the events of the logarithm of the posterior's mean likelihood, in "
                 "the target's units."});
  if (task == Task::kRegression) {
    all.push_back({"noise_over_floor", Direction::kNone,
                   "An inferred noise's mean over `noise_floor`; the least among the targets."});
    all.push_back({"coverage_90", Direction::kNone,
                   "The share of targets inside their central 90% predictive interval.", 0, 1});
  }
  std::ranges::move(supervised_metrics(task), std::back_inserter(all));
  return all;
}

bool needs_events(std::string_view metric) {
  return !contains(names_of(hmc::declare_metrics()), metric);
}

Names cautions_about(const Metrics& metrics) {
  Names cautions = hmc::cautions_about(metrics, "a smaller network");
  if (value_of(metrics, "noise_over_floor") < kAtTheFloor) {
    cautions.emplace_back(
        "The noise is at its floor, so the targets are more exact than the model takes them to be. "
        "For a closer fit, lower space.noise_floor under precision: float32, with a longer "
        "warm-up.");
  }
  return cautions;
}

}  // namespace lockstep::bnn
