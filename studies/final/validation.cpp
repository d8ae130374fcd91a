#include "studies/final/validation.hpp"

#include "engine/calibration/thresholds.hpp"
#include "engine/evaluation/scorer.hpp"

namespace lockstep::studies {
namespace {

struct PooledFolds {
  engine::Sample labels;
  engine::Predictions predictions;
  size_t count = 0;

  PooledFolds(std::span<const engine::Sample> held_out, std::span<const engine::Predictions> of) {
    for (size_t fold = 0; fold < of.size(); ++fold) {
      if (of[fold].rows() == 0) continue;
      labels.append(held_out[fold].without_features());
      predictions.append(of[fold]);
      ++count;
    }
  }

  // A cut must keep as much background in each fold as ever, since the test events are as few.
  engine::Metrics best_cuts(engine::Target target) const {
    if (!target.cuts.enabled) return {};
    target.cuts.min_background_events *= static_cast<double>(count);
    return engine::Scorer(target, labels, predictions).significances();
  }
};

}  // namespace

Validation validate(const Study& study, std::span<const engine::Sample> held_out,
                    std::vector<engine::Predictions> predictions) {
  const engine::Target& target = study.events.target;
  Validation found;
  engine::Calibration& calibration = found.calibration;
  if (!target.independent_of.empty()) {
    const PooledFolds raw(held_out, predictions);
    calibration.independence =
        engine::Independence::fit(engine::Selection::of(target, raw.labels, raw.predictions));
    for (size_t fold = 0; fold < predictions.size(); ++fold) {
      calibration.independence->apply(target, held_out[fold].spectators, predictions[fold]);
    }
  }
  const std::optional<std::string> metric = study.threshold_metric();
  engine::Metrics cuts;
  if (metric || target.cuts.enabled) {
    const PooledFolds all(held_out, predictions);
    cuts = all.best_cuts(target);
    if (metric) {
      calibration.decision = choose_decision(target, *metric, all.labels, all.predictions, cuts);
    }
  }
  for (size_t fold = 0; fold < predictions.size(); ++fold) {
    if (predictions[fold].rows() == 0) continue;
    engine::Metrics& metrics = found.folds.emplace_back(
        engine::Scorer(target, held_out[fold], predictions[fold], calibration.decision).score());
    if (const std::optional<OwnMetric>& own = study.own_metric) {
      metrics.push_back({own->info.name, own->measure(target, held_out[fold], predictions[fold])});
    }
  }
  found.metrics = engine::mean_metrics(found.folds);
  engine::update_metrics(found.metrics, cuts);
  found.predictions = std::move(predictions);
  return found;
}

double validation_score(const Study& study, std::span<const engine::Sample> held_out,
                        std::span<const engine::Predictions> predictions) {
  const std::string& objective = study.objective().name;
  if (study.scores_on_host()) {
    return engine::value_of(
        validate(study, held_out, {predictions.begin(), predictions.end()}).metrics, objective);
  }
  double sum = 0;
  int folds = 0;
  for (size_t fold = 0; fold < held_out.size(); ++fold) {
    if (predictions[fold].rows() == 0) continue;
    sum += engine::Scorer(study.events.target, held_out[fold], predictions[fold]).score(objective);
    ++folds;
  }
  return sum / folds;
}

}  // namespace lockstep::studies
