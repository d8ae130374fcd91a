#include "studies/final/test_scores.hpp"

#include <future>

#include "base/system/parallel.hpp"
#include "engine/evaluation/linear_baseline.hpp"
#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/models/ensemble.hpp"
#include "studies/final/interval.hpp"
#include "studies/final/validation.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kMaxProducts = 10000000;  // This bounds inputs * outputs * events * folds.
constexpr size_t kMinBaselineEvents = 1000;

}  // namespace

size_t affordable_events(const engine::Target& target, size_t wanted) {
  constexpr size_t kMaxValues = 5000000;
  return std::min(wanted,
                  kMaxValues / std::max({target.classes.size(), target.columns.size(), size_t{1}}));
}

engine::Metrics test_metrics(const Study& study, const engine::Predictions& predictions,
                             const engine::Decision& decision, const engine::Metrics& validation) {
  const engine::Events& events = study.events;
  engine::Scorer scorer(events.target, events.test, predictions, decision);
  scorer.take_cuts_from(validation);
  engine::Metrics metrics = scorer.score();
  if (const std::optional<OwnMetric>& own = study.own_metric) {
    metrics.push_back({own->info.name, own->measure(events.target, events.test, predictions)});
  }
  return metrics;
}

std::optional<results::Interval> test_interval(const Study& study,
                                               const engine::Predictions& predictions,
                                               const engine::Decision& decision,
                                               const engine::Metrics& validation) {
  const engine::Events& events = study.events;
  const ScoredEvents scored{events.target, events.test, study.test_clusters};
  if (const std::optional<OwnMetric>& own = study.own_metric) {
    if (!own->reads_weights) return std::nullopt;
    const auto measure = [&](std::span<const float> factors) {
      engine::Sample labels = events.test.without_features();
      for (size_t e = 0; e < factors.size(); ++e) labels.weights[e] *= factors[e];
      return own->measure(events.target, labels, predictions);
    };
    return interval_of(own->info, measure, scored, study.search.seed);
  }
  const engine::MetricInfo& metric =
      engine::prediction_metric(events.target, study.objective().name);
  engine::Scorer scorer(events.target, events.test, predictions, decision);
  scorer.take_cuts_from(validation);
  return interval_of(metric, scorer.measure(metric.name), scored, study.search.seed);
}

void score_test_events(const Study& study, const engine::Predictions& predictions,
                       const engine::Decision& decision, results::ModelScores& scores) {
  // A user's own metric is called only on the user's thread.
  auto metrics = std::async(side_work(!study.own_metric), [&] {
    return test_metrics(study, predictions, decision, scores.validation);
  });
  scores.interval = test_interval(study, predictions, decision, scores.validation);
  scores.test = metrics.get();
}

Baseline::Baseline(const engine::Events& events, bool refits, double seconds) {
  const engine::Encoding encoding = engine::Encoding::fit(events.target, events.train);
  const int count = events.fold_count() + (refits ? 1 : 0);
  const size_t products =
      static_cast<size_t>(encoding.preprocessing.inputs() + 1) * encoding.outputs() * count;
  for (int fold = 0; fold < count; ++fold) {
    const engine::Sample train = events.training_of(fold);
    const size_t max_rows = std::max(kMaxProducts / products, kMinBaselineEvents);
    folds_.push_back(engine::fit_linear_baseline(
        events.target, train.select(train.spaced_rows(events.target, max_rows)), seconds / count));
  }
}

results::ModelScores Baseline::score(const Study& study, std::span<const engine::Sample> held_out,
                                     std::span<const engine::Predictions> predictions) const {
  const engine::Events& events = study.events;
  const Validation validation = validate(study, held_out, {predictions.begin(), predictions.end()});
  results::ModelScores scores{validation.metrics};
  if (events.test.size() == 0) return scores;

  const size_t rows = events.test.size();
  const bool is_averaged =
      std::ssize(folds_) == events.fold_count() && affordable_events(events.target, rows) == rows;
  std::vector<engine::Ensemble::Member> members;
  for (size_t fold = is_averaged ? 0 : folds_.size() - 1; fold < folds_.size(); ++fold) {
    members.push_back({folds_[fold], events.folds.weight_of(static_cast<int>(fold))});
  }
  const engine::Ensemble mean(events.target, std::move(members), validation.calibration);
  score_test_events(study, predict_sample(mean, events.test), validation.calibration.decision,
                    scores);
  return scores;
}

}  // namespace lockstep::studies
