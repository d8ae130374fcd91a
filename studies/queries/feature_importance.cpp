#include "studies/queries/feature_importance.hpp"

#include <numeric>

#include "base/parallel.hpp"
#include "engine/predictions.hpp"
#include "engine/supervised.hpp"
#include "studies/appraisal/held_out.hpp"

namespace lockstep {
namespace {

constexpr size_t kWorkPerPrediction = 4096;  // in bytes' worth
constexpr double kRoundingOfSums = 1e-11;

Metrics scores_with(const Table& features, const HeldOut& held_out, const Target& target,
                    const Model& model) {
  const Sample& events = held_out.events;
  if (target.task == Task::kDensity) return model.score({features, {}, events.weights});
  return Scorer(target, events, Predictions::of(held_out.predict(model, features), target)).score();
}

}  // namespace

FeatureImportance rank_features(const Study& study, const Model& model, size_t most_events,
                                int shuffles) {
  const Target& target = study.events.target;
  HeldOut held_out = HeldOut::of(study.events, most_events).known_to(model);
  FeatureImportance found{.sample = held_out.events.size() > 0 ? "validation" : "training"};
  if (held_out.events.size() == 0) held_out = {study.events.some_seen(most_events)};
  const Table& features = held_out.events.features;
  found.events = features.rows();

  const Metrics whole = scores_with(features, held_out, target, model);
  // The study's own family has only the metrics of its trials, which may be a sampler's.
  const std::vector<MetricInfo> declared = find_family(study.family->name())->metrics(target.task);
  const MetricInfo& metric = target.task == Task::kDensity
                                 ? *find_named(declared, whole.front().name)
                                 : measure_for(target, study.objective().name);
  found.score = {metric.name, value_of(whole, metric.name)};

  std::vector<double> losses(features.columns.size() * shuffles);
  in_parallel(losses.size(), losses.size() * found.events * kWorkPerPrediction, [&](size_t index) {
    std::vector<size_t> order(found.events);
    std::iota(order.begin(), order.end(), 0);
    kernels::RandomSequence(study.search.seed, kernels::Stream::kShuffle, index).shuffle(order);
    Table shuffled = features;
    Column& column = shuffled.columns[index / shuffles];
    column = column.select(order);
    const double score = value_of(scores_with(shuffled, held_out, target, model), metric.name);
    const double loss = merit(metric.direction, found.score.value - score);
    losses[index] = std::abs(loss) <= kRoundingOfSums * std::abs(found.score.value) ? 0 : loss;
  });
  for (size_t i = 0; i < features.columns.size(); ++i) {
    const auto own = std::span(losses).subspan(i * shuffles, shuffles);
    const double mean = std::reduce(own.begin(), own.end()) / shuffles;
    double squares = 0;
    for (const double loss : own) squares += (loss - mean) * (loss - mean);
    found.ranking.push_back({features.columns[i].name, mean, std::sqrt(squares / (shuffles - 1))});
  }
  std::ranges::stable_sort(found.ranking, std::greater{}, [](const auto& one) {
    return std::isnan(one.loss) ? HUGE_VAL : one.loss;
  });
  return found;
}

}  // namespace lockstep
