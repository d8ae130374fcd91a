// This header describes one step of ensemble selection: each candidate in turn joins the ensemble
// of each subset of the events.
#pragma once

#include "kernels/common/mlp/fp32_gemm.hpp"
#include "kernels/common/regression.hpp"

namespace lockstep::kernels {

// A value is an event's probability of its own class, or its error in one target. Every row has
// `count` of them, which is a multiple of kPadding.
struct SelectionStep {
  const float* values;   // [candidate][count]
  const float* factors;  // [subset][count]; these weigh the losses, and are 0 outside the subset.
  const float* sums;     // [subset][count]; these add up the members' values so far.
  const float* targets;  // [count]; these are 0 unless the loss depends on more than the error.
  int candidates, subsets, count;
  float fraction;  // This is each member's weight, once the candidate has joined.
  LossKind kind;
  Regression regression;

  // T is float, or a SIMD vector of floats.
  template <class Math, class T>
  LOCKSTEP_PORTABLE T weighted_loss(T value, T factor, T sum, T target) const {
    const T zero{};
    const T mean = (sum + value) * fraction;
    const T positive = greater(target + mean, zero + 1e-15F);
    const T loss =
        kind == LossKind::kCrossEntropy
            ? -Math::log(positive)
            : regression.loss<Math>(kind, kind >= LossKind::kPoisson ? positive : mean, target)
                  .value;
    return factor == zero ? zero : factor * loss;
  }
};

}  // namespace lockstep::kernels
