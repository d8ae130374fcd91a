#include "studies/run/trial_scorer.hpp"

namespace lockstep::studies {

TrialScorer::TrialScorer(const Study& study, Warn warn)
    : objective_(study.objective().name),
      declared_(study.spec().of(study.events.target.task).metrics),
      warn_(std::move(warn)) {}

results::FinishedTrial TrialScorer::finish(results::Trial trial, engine::Evaluation evaluation,
                                           double fraction) {
  trial.seconds = evaluation.seconds;
  trial.metrics = std::move(evaluation.metrics);
  const double score = engine::value_of(trial.metrics, objective_);
  if (evaluation.state == engine::Evaluation::State::kFailed || !std::isfinite(score)) {
    trial.state = results::TrialState::kFailed;
    trial.reason =
        evaluation.reason.empty() ? objective_ + " was not a finite number" : evaluation.reason;
  } else {
    trial.state = fraction < 1 ? results::TrialState::kPruned : results::TrialState::kComplete;
    trial.score = score;
    if (fraction < 1) trial.metrics.push_back({results::kTrainingFraction, fraction});
    flag_range(trial.metrics, fmt::format("trial {}", trial.number));
  }
  return {std::move(trial), std::move(evaluation.curves)};
}

void TrialScorer::flag_range(engine::Metrics& metrics, const std::string& source) {
  constexpr double kRounding = 1e-9;
  bool outside = false;
  for (const engine::MetricInfo& metric : declared_) {
    const double value = engine::value_of(metrics, metric.name);
    if (std::isnan(value) ||
        (value >= metric.low - kRounding && value <= metric.high + kRounding)) {
      continue;
    }
    outside = true;
    if (!flagged_.insert(metric.name).second) continue;
    warn_(fmt::format(
        "{} of {} is {:.6g}, which only negative weights make possible: there are too few events "
        "to trust it. Such scores are marked {} among their metrics.",
        metric.name, source, value, results::kOutOfRange));
  }
  if (outside) metrics.push_back({results::kOutOfRange, 1});
}

}  // namespace lockstep::studies
