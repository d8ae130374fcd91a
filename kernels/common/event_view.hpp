// Events as kernels see them: plain pointers into one device's memory.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

// What a model's outputs mean.
enum class Head : int {
  kBinary,      // one logit; the target is 1 for signal and 0 otherwise
  kSoftmax,     // a logit per class; the target is the class's index
  kRegression,  // a value per target, in standardised units
};

// No input is larger than this, so float16 holds them all.
constexpr float kLargestInput = 1024;

struct EventView {
  const float* inputs;   // [count][input_count]
  const float* targets;  // [count][target_count]
  const float* weights;  // [count], scaled so that the mean magnitude is 1
  // Classification: the sum of weights of each target value. Regression: the size of one
  // standardised unit of each target.
  const double* scales;
  int count, input_count, target_count, output_count;
  Head head;
  // What scoring adds to each logit, if training weighed the classes otherwise. It may be null.
  const float* logit_shifts = nullptr;
};

}  // namespace lockstep::kernels
