#include "studies/own_metric.hpp"

#include "studies/study.hpp"

namespace lockstep::studies {
namespace {

// Returns nearly certain predictions of these targets.
engine::Predictions predictions_of_targets(const engine::Target& target,
                                           const std::vector<double>& targets) {
  constexpr double kDoubt = 0.001;
  if (target.task == engine::Task::kRegression) return {target.columns.size(), targets};
  const size_t classes = target.classes.size();
  engine::Predictions found{
      classes, std::vector(targets.size() * classes, kDoubt / static_cast<double>(classes))};
  for (size_t e = 0; e < targets.size(); ++e) {
    found.values[e * classes + static_cast<size_t>(targets[e])] += 1 - kDoubt;
  }
  return found;
}

engine::Direction direction_of(const OwnMetric& metric, const engine::Events& events) {
  constexpr size_t kEvents = 2000;
  const engine::Target& target = events.target;
  const engine::Sample labels = events.training_subsample(kEvents).without_features();
  const engine::Predictions right = predictions_of_targets(target, labels.targets);
  std::vector<size_t> order = engine::evenly_spaced(labels.size(), labels.size());
  kernels::RandomSequence(0, kernels::Stream::kShuffle).shuffle(order);
  const double of_right = metric.measure(target, labels, right);
  const double of_wrong = metric.measure(target, labels, right.select(order));
  if (of_right > of_wrong) return engine::Direction::kMaximise;
  if (of_right < of_wrong) return engine::Direction::kMinimise;
  refuse(
      "the metric {} is {} for right predictions and {} for shuffled ones. Say which way is "
      "better, as its direction.",
      quote(metric.info.name), of_right, of_wrong);
}

}  // namespace

void use_own_metric(OwnMetric metric, Study& study) {
  const engine::FamilySpec& spec = study.spec();
  if (!spec.can.ensembles) refuse("model: {} takes no metric of your own.", spec.name);
  if (study.objectives.size() > 1) {
    refuse("a metric of your own must be the only one that ranks the trials. Give one objective.");
  }
  const engine::TaskSpec& task = spec.of(study.events.target.task);
  std::string& name = metric.info.name;
  if (find_named(task.metrics, name) != nullptr || find_named(task.parameters, name) != nullptr) {
    name.insert(0, "own_");
  }
  if (!metric.reads_weights && study.events.train.is_weighted()) {
    refuse("the events have weights, so the metric {} must take the argument sample_weight.",
           quote(name));
  }
  if (metric.info.direction == engine::Direction::kNone) {
    metric.info.direction = direction_of(metric, study.events);
  }
  metric.replaced = std::exchange(study.objectives, {metric.info});
  study.settings.set("best_epoch_by", "loss");
  study.own_metric = std::move(metric);
}

}  // namespace lockstep::studies
