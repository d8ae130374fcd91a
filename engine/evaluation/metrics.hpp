// Named scores, and what a family declares about them.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace lockstep {

enum class Direction { kMinimise, kMaximise, kNone };

struct MetricInfo {
  std::string name;
  Direction direction;  // kNone: a diagnostic, which cannot be the objective
  std::string help;
  // What it stays within unless weights are negative.
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  bool is_cost = false;     // it can be an objective only beside another
  bool needs_cuts = false;  // it is measured only under Target::cuts
};

// A score turned so that higher is better.
inline double merit(Direction direction, double score) {
  return direction == Direction::kMinimise ? -score : score;
}

struct Measurement {
  std::string name;
  double value;
};

using Metrics = std::vector<Measurement>;

// The first picks the best trial. With more, there is a Pareto front too.
using Objectives = std::vector<MetricInfo>;

// NaN if it is absent.
double value_of(const Metrics& metrics, std::string_view name);
// Of one list or more, with the first one's names.
Metrics mean_metrics(const std::vector<Metrics>& lists);
// An object. Values that are not finite become null, and come back as NaN.
Json metrics_json(const Metrics& metrics);
Metrics metrics_from_json(const Json& json);

// A metric after each step of training, from step 1.
struct Curve {
  std::string metric;
  std::vector<double> values;
};

}  // namespace lockstep
