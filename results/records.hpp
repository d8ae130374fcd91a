// What a database holds about studies and trials.
#pragma once

#include <optional>

#include "engine/data/edition.hpp"
#include "engine/model.hpp"
#include "results/analysis/score_format.hpp"
#include "results/stored_result.hpp"
#include "search/outcome.hpp"

namespace lockstep {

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
  std::optional<double> score;  // the objective, on the validation events
  std::optional<double> seconds;
  std::optional<std::string> reason;  // of a failure
  Config config;
  Metrics metrics;

  Json json() const;
};

// Among a pruned trial's metrics: its Outcome::reach.
constexpr const char* kTrainingShare = "training_share";

// Among scores that negative weights have pushed out of their range.
constexpr const char* kOutOfRange = "out_of_range";
// Among the metrics of a trial that a time budget stopped before any had ended.
constexpr const char* kCutShort = "cut_short";

Outcome outcome_of(const Trial& trial, const Objectives& objectives);

struct TrialCounts {
  size_t complete = 0;
  size_t pruned = 0;
  size_t failed = 0;

  size_t total() const { return complete + pruned + failed; }
  void add(TrialState state, size_t count = 1);
};

// The fold that a row of the study's files was held out of.
struct RowFold {
  static constexpr size_t kStoredBytes = 9;  // 8 of fingerprint, 1 of fold

  uint64_t fingerprint;
  int fold;
};

struct StudyRecord {
  std::string name;
  std::string definition, identity, events;  // JSON, as the schema describes
  Objectives objectives;                     // only their names and directions are stored

  const MetricInfo& objective() const { return objectives.front(); }
  Edition edition() const;
};

struct StudySummary {
  StudyRecord study;
  std::string device, version, started;  // of the latest run
  std::optional<std::string> ending;     // likewise; none if it is running or was killed
  double seconds = 0;                    // of all runs
  double search_seconds = 0;             // the part that the budget counts
  TrialCounts counts;
  std::optional<Trial> best;
  std::vector<Trial> pareto;  // with several objectives
  // The number of the result that the rest describes, of the default one, and of all.
  int64_t result = StoredResult::kBestTrial;
  int64_t default_result = StoredResult::kBestTrial;
  size_t results = 0;
  std::optional<Conclusion> conclusion;
  std::optional<Production> production;
  // Of the final model. Empty without test events, or until a run ends.
  Metrics test;
  std::string measured;  // the test metric with the interval: the objective, if it is one
  std::optional<Interval> interval;   // 95%
  ModelSummary findings;              // if they were asked for
  std::optional<std::string> signal;  // of two classes
  // About the events. With the findings come those about the final model.
  Names warnings;

  bool has_production_model() const { return production && production->failure.empty(); }
  // On the validation events. There must be a best trial.
  const Metrics& final_metrics() const;
  // In words, such as "trial 12".
  std::string final_model() const;
  ScoreFigures figures() const { return {test, measured, interval}; }

  Json json() const;
};

}  // namespace lockstep
