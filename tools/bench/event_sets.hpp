// Random events for the benchmark: normal inputs, and targets that follow from them by a rule.
#pragma once

#include "engine/data/events.hpp"

namespace lockstep::bench {

enum class Rule {
  kSign,     // two classes, by x0 > 0
  kProduct,  // two classes, by x0 * x1 + x2 > 0, which needs a hidden layer
  kLargest,  // a class for each output, by the largest of the first inputs
  kSurface,  // target k is x[k] + x[k + 1] * x[k + 2] / 2
};

struct EventSet {
  Rule rule;
  int inputs;
  int outputs = 1;
  size_t training;
  size_t validation = 1000;
  bool weighted = false;  // log-normally

  Task task() const { return rule == Rule::kSurface ? Task::kRegression : Task::kClassification; }
  Events generate() const;
};

}  // namespace lockstep::bench
