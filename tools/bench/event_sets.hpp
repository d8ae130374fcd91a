// The benchmark's events have normal inputs, and targets that are a fixed function of them.
#pragma once

#include "engine/data/events.hpp"

namespace lockstep::bench {

enum class TargetFunction {
  kSign,     // The class is x0 > 0.
  kProduct,  // The class is x0 * x1 + x2 > 0, which needs a hidden layer.
  kLargest,  // The class is the index of the largest of the first `outputs` inputs.
  kSurface,  // Target k is x[k] + x[k + 1] * x[k + 2] / 2.
};

struct SyntheticData {
  TargetFunction function;
  int inputs;
  int outputs = 1;
  size_t training;
  size_t validation = 1000;
  bool weighted = false;  // The weights are log-normal.

  Task task() const {
    return function == TargetFunction::kSurface ? Task::kRegression : Task::kClassification;
  }
  Events generate() const;
};

}  // namespace lockstep::bench
