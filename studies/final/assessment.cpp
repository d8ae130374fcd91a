#include "studies/final/assessment.hpp"

#include <numeric>

#include "studies/final/bootstrap.hpp"

namespace lockstep {
namespace {

constexpr size_t kMostProducts = 10000000;  // of inputs and outputs, over all folds' events
constexpr size_t kFewestEvents = 1000;
constexpr size_t kRowsAtATime = 4096;

}  // namespace

Metrics validation_metrics(const Target& target, std::span<const Sample> held_out,
                           std::span<const Predictions> predictions) {
  std::vector<Metrics> folds;
  for (size_t fold = 0; fold < held_out.size(); ++fold) {
    if (predictions[fold].rows() == 0) continue;
    folds.push_back(Scorer(target, held_out[fold], predictions[fold]).score());
  }
  return mean_metrics(folds);
}

void score_test_events(const Study& study, const Predictions& predictions, Verdict& verdict) {
  const Events& events = study.events;
  const std::string& objective = study.objective().name;
  verdict.test = Scorer(events.target, events.test, predictions).score();
  verdict.interval =
      bootstrap_interval(events.target, events.test, predictions,
                         {objective, value_of(verdict.test, objective)}, study.search.seed);
}

Baseline::Baseline(const Events& events) {
  const Encoding encoding = Encoding::fit(events.target, events.train);
  const size_t products = static_cast<size_t>(encoding.preprocessing.inputs() + 1) *
                          encoding.outputs() * events.fold_count();
  for (int fold = 0; fold < events.fold_count(); ++fold) {
    const Sample train = events.training_of(fold);
    const size_t most = std::max(kMostProducts / products, kFewestEvents);
    folds_.emplace_back(events.target, train.select(train.spaced_rows(events.target, most)));
  }
}

Verdict Baseline::verdict(const Study& study, std::span<const Sample> held_out) const {
  const Events& events = study.events;
  std::vector<Predictions> predictions;
  double total = 0;
  for (int fold = 0; fold < std::ssize(folds_); ++fold) {
    predictions.push_back(folds_[fold].predict(held_out[fold].features));
    total += events.folds.weight_of(fold);
  }
  Verdict verdict{validation_metrics(events.target, held_out, predictions)};
  if (events.test.size() == 0) return verdict;

  Predictions on_test;
  for (size_t first = 0; first < events.test.size(); first += kRowsAtATime) {
    std::vector<size_t> rows(std::min(kRowsAtATime, events.test.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    const Table features = events.test.features.select(rows);
    Predictions mean;
    for (int fold = 0; fold < std::ssize(folds_); ++fold) {
      mean.add(folds_[fold].predict(features), events.folds.weight_of(fold) / total);
    }
    on_test.append(mean);
  }
  score_test_events(study, on_test, verdict);
  return verdict;
}

}  // namespace lockstep
