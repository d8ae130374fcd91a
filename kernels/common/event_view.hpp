// Kernels see events through these plain pointers into one device's memory.
#pragma once

#include "kernels/common/regression.hpp"

namespace lockstep::kernels {

// The head says what a model's outputs mean.
enum class Head : int {
  kBinary,      // There is one logit. The target is 1 for signal and 0 otherwise.
  kSoftmax,     // Each class has a logit. The target is the class's index.
  kRegression,  // Each target has an output, in standardised units.
};

// No input is larger than this, so float16 holds them all.
constexpr float kMaxInput = 1024;

struct EventView {
  const float* inputs;   // [count][input_count]
  const float* targets;  // [count][target_count]
  const float* weights;  // [count], scaled so that the mean magnitude is 1
  // This holds each class's sum of weights or, in a regression, each target's standardised unit.
  const double* scales;
  int count, input_count, target_count, output_count;
  Head head;
  // Scoring adds these to the logits if training reweighted the classes. It may be null.
  const float* logit_shifts = nullptr;
  Regression regression{};
};

}  // namespace lockstep::kernels
