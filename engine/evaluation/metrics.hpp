// Metrics are named scores, and a MetricInfo is what a family declares about one.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace lockstep::engine {

enum class Direction { kMinimise, kMaximise, kNone };

struct MetricInfo {
  std::string name;
  Direction direction;  // A diagnostic has kNone, and cannot be the objective.
  std::string help;
  // The metric stays within these bounds unless weights are negative.
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  bool is_cost = false;     // A cost can be an objective only beside another.
  bool needs_cuts = false;  // If set, it is measured only under Target::cuts.
};

// Returns the score with the sign that makes higher better.
inline double oriented_score(Direction direction, double score) {
  return direction == Direction::kMinimise ? -score : score;
}

struct Measurement {
  std::string name;
  double value;
};

using Metrics = std::vector<Measurement>;

// The first picks the best trial. With more, there is a Pareto front too.
using Objectives = std::vector<MetricInfo>;

// Returns NaN if the metric is absent.
double value_of(const Metrics& metrics, std::string_view name);
// The mean has the names of the first list, which must exist.
Metrics mean_metrics(const std::vector<Metrics>& lists);
// Gives each metric of `changes` its new value, or appends it.
void update_metrics(Metrics& metrics, const Metrics& changes);
// Values that are not finite become null in the object, and come back as NaN.
Json metrics_json(const Metrics& metrics);
Metrics metrics_from_json(const Json& json);

// A Curve holds a metric after each step of training, from step 1.
struct Curve {
  std::string metric;
  std::vector<double> values;
};

}  // namespace lockstep::engine
