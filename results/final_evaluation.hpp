// How good a study's final model is, and what it is made of.
#pragma once

#include <optional>

#include "engine/evaluation/metrics.hpp"

namespace lockstep {

struct Interval {
  double low, high;

  // None for null.
  static std::optional<Interval> from_json(const Json& json);
  Json json() const;
};

struct Verdict {
  Metrics validation;                // the mean over the folds
  Metrics test;                      // empty without test events
  std::optional<Interval> interval;  // 95%, of the objective on the test events
};

// The Kolmogorov-Smirnov test of one output, between training and test events.
struct OvertrainingCheck {
  std::string output;
  double distance, p_value;
};

std::vector<OvertrainingCheck> overtraining_from_json(const Json& json);
Json overtraining_json(const std::vector<OvertrainingCheck>& checks);
// A sentence if the checks together are too unlikely, or else nothing.
std::string overtraining_caution(const std::vector<OvertrainingCheck>& checks, bool is_tested);

// A trial under one seed, with a model for each fold.
struct Contribution {
  int64_t trial;
  int seed;
  double weight;  // they sum to 1
};

struct Conclusion {
  size_t trials = 0;     // that the study had
  std::string settings;  // JSON: its `final` section
  size_t trained = 0;    // the models to choose from
  size_t kept = 0;       // those in the ensemble
  std::vector<Contribution> contributions;
  int64_t single_trial = 0;
  Verdict single, ensemble, linear;
  std::vector<OvertrainingCheck> overtraining;  // of the ensemble
  bool lacks_refit = false;  // whether its split by time left no time to learn from the latest rows

  // What a user should know of these scores, in plain sentences.
  std::vector<std::string> cautions(const MetricInfo& objective) const;

  static Conclusion from_json(const Json& json);
  Json json() const;
};

}  // namespace lockstep
