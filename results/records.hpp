// What a database holds about studies and trials.
#pragma once

#include <optional>

#include "engine/metrics.hpp"
#include "search/config.hpp"

namespace lockstep {

enum class TrialState { kRunning, kComplete, kPruned, kFailed };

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

struct TrialCounts {
  size_t complete = 0;
  size_t pruned = 0;
  size_t failed = 0;

  size_t total() const { return complete + pruned + failed; }
  void add(TrialState state, size_t count = 1);
};

struct StudyRecord {
  std::string name;
  std::string definition, identity, events;  // JSON, as the schema describes
  std::string objective;
  Direction direction = Direction::kMaximise;
};

struct StudySummary {
  StudyRecord study;
  std::string device, version, started;  // of the latest run
  std::optional<std::string> ending;     // likewise; none if it is running or was killed
  double seconds = 0;                    // of all runs
  TrialCounts counts;
  std::optional<Trial> best;
  Metrics test;  // of the best trial; empty without test events, or until a run ends

  Json json() const;
};

}  // namespace lockstep
