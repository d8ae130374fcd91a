// These records are what a database holds about studies and trials.
#pragma once

#include <optional>

#include "engine/data/edition.hpp"
#include "engine/model.hpp"
#include "results/analysis/score_format.hpp"
#include "results/stored_result.hpp"
#include "search/outcome.hpp"

namespace lockstep::results {

enum class TrialState { kRunning, kComplete, kPruned, kFailed };

const Names& trial_state_names();
std::string to_text(TrialState state);
// Throws InputError for any other word.
TrialState trial_state_named(std::string_view name);

struct Trial {
  int64_t number = 0;
  int64_t generation = 0;
  std::optional<int64_t> parent;
  TrialState state = TrialState::kRunning;
  std::optional<double> score;  // This is the objective on the validation events.
  std::optional<double> seconds;
  std::optional<std::string> reason;  // It says why the trial failed.
  search::Config config;
  engine::Metrics metrics;

  Json json() const;
};

// A pruned trial has this metric, which is the fraction of its training that it got.
constexpr const char* kTrainingFraction = "training_share";

// This metric marks scores that negative weights have pushed out of their range.
constexpr const char* kOutOfRange = "out_of_range";
// This metric marks a trial that a time budget stopped before any trial had ended.
constexpr const char* kCutShort = "cut_short";
// In a merged study, this metric is the seed of the study that the trial came from.
constexpr const char* kOwnSeed = "seed";

search::Outcome outcome_of(const Trial& trial, const engine::Objectives& objectives);

struct TrialCounts {
  size_t complete = 0;
  size_t pruned = 0;
  size_t failed = 0;

  size_t total() const { return complete + pruned + failed; }
  void add(TrialState state, size_t count = 1);
};

// A row of the study's files was held out of this fold.
struct RowFold {
  static constexpr size_t kStoredBytes = 9;  // The fingerprint takes 8, and the fold 1.

  uint64_t fingerprint;
  int fold;
};

struct StudyRecord {
  std::string name;
  std::string definition, identity, events;  // These are JSON, as the schema describes.
  engine::Objectives objectives;             // Only names and directions are stored.

  const engine::MetricInfo& objective() const { return objectives.front(); }
  engine::Edition edition() const;
};

struct StudySummary {
  StudyRecord study;
  // These describe the latest run. `stop_reason` is empty if it is running or was killed.
  std::string device, version, started;
  std::optional<std::string> stop_reason;
  double seconds = 0;         // It counts all runs.
  double search_seconds = 0;  // The budget counts this part.
  TrialCounts counts;
  std::optional<Trial> best;
  std::vector<Trial> pareto;  // It is empty unless there are several objectives.
  // The summary describes result number `result`, of the `results` that the study has.
  int64_t result = StoredResult::kBestTrial;
  int64_t default_result = StoredResult::kBestTrial;
  size_t results = 0;
  std::optional<FinalEvaluation> final_evaluation;
  std::optional<FinalFit> final_fit;
  // These are the final model's. They are empty without test events, or until a run ends.
  engine::Metrics test;
  // This test metric has the 95% interval. It is the objective, if that is a test metric.
  std::string interval_metric;
  std::optional<Interval> interval;
  engine::ModelSummary findings;  // They are empty unless they were asked for.
  std::string checks = "{}";      // This is the JSON of ModelDiagnostics::findings, if asked for.
  std::optional<std::string> signal;  // It names the signal, if there is one.
  // These concern the events and, if there are findings, the final model too.
  Names warnings;

  bool has_final_fit_model() const { return final_fit && final_fit->failure.empty(); }
  // Returns the final model's validation metrics. There must be a best trial.
  const engine::Metrics& final_metrics() const;
  // Returns words such as "trial 12". Stored diagnostics are matched by them, so they must not
  // change.
  std::string final_model() const;
  ScoreFormat score_format() const { return {test, interval_metric, interval}; }

  Json json() const;
};

}  // namespace lockstep::results
