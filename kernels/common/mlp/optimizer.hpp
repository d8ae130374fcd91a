// This header implements SGD with momentum and AdamW (Loshchilov and Hutter, 2019), both with
// decoupled weight decay. CONTRIBUTING.md shows how to add an optimiser.
//
// Moments are discounted sums, m = beta m + g, not averages. Dividing by the discounted count of
// steps is then Adam's bias correction, and SGD's momentum buffer is the same m. Epsilon enters as
// sqrt(v + epsilon^2), which leaves one reciprocal square root per weight.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

enum class UpdateRule : int { kSgd, kAdam };
constexpr int kUpdateRules = 2;  // Kernels that treat each rule apart assert this count.
enum class Schedule : int { kConstant, kDecay, kCosine };

constexpr float kAdamEpsilon = 1e-8F;

struct Optimizer {
  UpdateRule rule;
  Schedule schedule;
  float learning_rate;
  float rate_decay;  // Schedule::kDecay multiplies the rate by this in each epoch.
  float beta1;       // This is also SGD's momentum.
  float beta2;
  float weight_decay;

  LOCKSTEP_PORTABLE bool is_plain() const { return rule == UpdateRule::kSgd && beta1 == 0; }

  // `epoch` counts from 0.
  LOCKSTEP_PORTABLE float rate_in(int epoch, int epochs) const {
    const auto done = static_cast<float>(epoch);
    if (schedule == Schedule::kDecay) return learning_rate * powf(rate_decay, done);
    if (schedule == Schedule::kConstant) return learning_rate;
    const float root = cosf(1.5707963F * done / static_cast<float>(epochs));
    return learning_rate * root * root;
  }
};

// A step holds the coefficients of one update, which are the same for every weight. C is float, or
// a SIMD vector of floats with a network in each lane.
template <class C>
struct alignas(sizeof(C) < 16 ? 16 : sizeof(C)) OptimizerStepOf {
  C beta1, beta2, size;
  C keep;  // Weight decay multiplies a weight by this.
  float gradient_scale;
  UpdateRule rule;

  LOCKSTEP_PORTABLE OptimizerStepOf for_biases() const {
    return {beta1, beta2, size, C{} + 1.0F, gradient_scale, rule};
  }

  // Returns the step under a learning rate that is `factor` times as high.
  LOCKSTEP_PORTABLE OptimizerStepOf faster(float factor) const {
    return {beta1, beta2, size * factor, 1.0F - (1.0F - keep) * factor, gradient_scale, rule};
  }

  // An entry of an embedding's table stays as it is, moments included, where its gradient is 0.
  template <class Math>
  LOCKSTEP_PORTABLE void apply_if_touched(float& weight, float& first, float& second,
                                          float summed_gradient) const {
    float moved[3] = {weight, first, second};
    apply<Math>(moved[0], moved[1], moved[2], summed_gradient);
    const bool is_touched = summed_gradient != 0;
    weight = is_touched ? moved[0] : weight;
    first = is_touched ? moved[1] : first;
    second = is_touched ? moved[2] : second;
  }

  template <class Math, class T>
  LOCKSTEP_PORTABLE void apply(T& weight, T& first, T& second, T summed_gradient) const {
    const T gradient = summed_gradient * gradient_scale;
    first = fused(beta1, first, gradient);
    T direction = first;
    if (rule == UpdateRule::kAdam) {
      second = fused(beta2, second, fused(gradient, gradient, kAdamEpsilon * kAdamEpsilon));
      direction = first * Math::rsqrt(second);
    }
    weight = fused(-size, direction, keep * weight);
  }

  // Returns a b + c. Two GPU kernels must round a step alike, so the compiler gets no choice there.
  template <class A, class B, class Addend>
  LOCKSTEP_PORTABLE static B fused(A a, B b, Addend c) {
#ifdef __CUDA_ARCH__
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
  }
};

struct ExactMath {
  template <class C>
  LOCKSTEP_PORTABLE static C sqrt(C x) {
    return square_root(x);
  }

  template <class C>
  LOCKSTEP_PORTABLE static C divide(C a, C b) {
    return a / b;
  }
};

// This counts the steps taken so far, discounted by each beta.
template <class C>
struct StepCountOf {
  C first, second;

  // `optimizer` is an Optimizer, or has its rule, and its betas and weight decay as vectors.
  template <class Math = ExactMath, class Settings>
  LOCKSTEP_PORTABLE OptimizerStepOf<C> next(const Settings& optimizer, C rate,
                                            float gradient_scale) {
    first = optimizer.beta1 * first + 1.0F;
    second = optimizer.beta2 * second + 1.0F;
    const C size =
        optimizer.rule == UpdateRule::kAdam ? Math::divide(rate * Math::sqrt(second), first) : rate;
    return {.beta1 = optimizer.beta1,
            .beta2 = optimizer.beta2,
            .size = size,
            .keep = 1.0F - rate * optimizer.weight_decay,
            .gradient_scale = gradient_scale,
            .rule = optimizer.rule};
  }
};

using OptimizerStep = OptimizerStepOf<float>;
using StepCount = StepCountOf<float>;

}  // namespace lockstep::kernels
