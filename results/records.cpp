#include "results/records.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace lockstep::results {
namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json best_trial_json(const Trial& trial) {
  return {{"trial", trial.number},
          {"score", or_null(trial.score)},
          {"config", trial.config.json()},
          {"metrics", engine::metrics_json(trial.metrics)}};
}

}  // namespace

const Names& trial_state_names() {
  static const Names names{"running", "complete", "pruned", "failed"};
  return names;
}

std::string to_text(TrialState state) { return trial_state_names().at(static_cast<size_t>(state)); }

TrialState trial_state_named(std::string_view name) {
  const Names& names = trial_state_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    refuse("{} is not a trial state. {}", quote(name), suggest(name, names));
  }
  return static_cast<TrialState>(found - names.begin());
}

Json Trial::json() const {
  return {{"trial", number},
          {"generation", generation},
          {"parent", or_null(parent)},
          {"state", to_text(state)},
          {"score", or_null(score)},
          {"seconds", or_null(seconds)},
          {"reason", or_null(reason)},
          {"config", config.json()},
          {"metrics", engine::metrics_json(metrics)}};
}

search::Outcome outcome_of(const Trial& trial, const engine::Objectives& objectives) {
  search::Outcome outcome{trial.number, trial.config};
  if (!trial.score) return outcome;
  outcome.oriented_score = engine::oriented_score(objectives.front().direction, *trial.score);
  for (const engine::MetricInfo& other : std::span(objectives).subspan(1)) {
    const double value = engine::value_of(trial.metrics, other.name);
    outcome.other_oriented_scores.push_back(
        std::isnan(value) ? -HUGE_VAL : engine::oriented_score(other.direction, value));
  }
  if (trial.state == TrialState::kPruned) {
    outcome.training_fraction = engine::value_of(trial.metrics, kTrainingFraction);
  }
  return outcome;
}

void TrialCounts::add(TrialState state, size_t count) {
  if (state == TrialState::kComplete) complete += count;
  if (state == TrialState::kPruned) pruned += count;
  if (state == TrialState::kFailed) failed += count;
}

engine::Edition StudyRecord::edition() const {
  return Json::parse(definition).value("edition", engine::Edition::kFirst);
}

const engine::Metrics& StudySummary::final_metrics() const {
  if (final_evaluation) return final_evaluation->ensemble.validation;
  if (!best) throw std::logic_error("a study without a complete trial has no final model");
  return final_fit && has_final_fit_model() ? final_fit->metrics : best->metrics;
}

std::string StudySummary::final_model() const {
  if (final_evaluation) return "an ensemble of " + counted(final_evaluation->kept, "model");
  if (final_fit && has_final_fit_model()) {
    return fmt::format("the final run from trial {}", final_fit->trial);
  }
  return fmt::format("trial {}", best ? best->number : 0);
}

Json StudySummary::json() const {
  Json json{{"study", study.name},
            {"device", device.substr(0, device.find(' '))},
            {"hardware", device},
            {"seconds", seconds},
            {"objective", study.objective().name},
            {"ending", or_null(stop_reason)},
            {"trials",
             {{"complete", counts.complete}, {"pruned", counts.pruned}, {"failed", counts.failed}}},
            {"best", best ? best_trial_json(*best) : Json()},
            {"test", engine::metrics_json(test)}};
  if (!interval_metric.empty()) {
    json["interval"] = {{interval_metric, interval ? interval->json() : Json()}};
  }
  if (signal) json["signal"] = *signal;
  if (best) json["best"].update(Json::parse(findings.json));
  for (const Trial& trial : pareto) json["pareto"].push_back(best_trial_json(trial));
  if (final_evaluation) json["final"] = final_evaluation->json();
  if (final_fit) json["final"] = final_fit->json();
  json.update(Json::parse(checks));
  if (result != StoredResult::kBestTrial) json["result"] = result;
  if (!warnings.empty()) json["warnings"] = warnings;
  return json;
}

}  // namespace lockstep::results
