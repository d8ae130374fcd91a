// This header gives a regression's link and losses for one value. T is a number, or a SIMD vector.
#pragma once

#include <cmath>

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

// For classifiers, squared error is taken on the probabilities. The last two need a positive link.
enum class LossKind : int {
  kCrossEntropy,
  kSquaredError,
  kAbsoluteError,
  kQuantile,
  kPoisson,
  kTweedie
};

struct LibraryMath {
  template <class T>
  LOCKSTEP_PORTABLE static T exp(T x) {
    return std::exp(x);
  }

  template <class T>
  LOCKSTEP_PORTABLE static T log(T x) {
    return std::log(x);
  }

  template <class T>
  LOCKSTEP_PORTABLE static T divide(T a, T b) {
    return a / b;
  }
};

template <class T>
struct WithDerivative {
  T value, derivative;
};

struct Regression {
  // The positive link is softplus(output + shift). It is exponential for small predictions, as a
  // log link is, but linear for large ones, so that an outlying input cannot make one overflow.
  bool is_positive = false;
  float shift = 0;
  float quantile = 0.5F;

  // No positive prediction is smaller than exp of this.
  static constexpr float kLowestLogit = -30;

  template <class Math, class T>
  LOCKSTEP_PORTABLE WithDerivative<T> prediction(T output) const {
    const T zero{};
    const T one = zero + 1.0F;
    if (!is_positive) return {output, one};
    const T shifted = output + shift;
    const T z = shifted < kLowestLogit ? zero + kLowestLogit : shifted;
    const T tail = Math::exp(-greater(z, -z));
    // The sum 1 + tail would round a small tail away.
    const T series = tail * (1.0F - tail * (0.5F - tail * (1.0F / 3)));
    return {(z < zero ? zero : z) + (tail < 0x1p-7F ? series : Math::log(one + tail)),
            Math::divide(z < zero ? tail : one, one + tail)};
  }

  // The squared error and the two deviances are halved. Tweedie's has the power 1.5.
  template <class Math, class T>
  LOCKSTEP_PORTABLE WithDerivative<T> loss(LossKind kind, T predicted, T target) const {
    const T zero{};
    const T error = predicted - target;
    if (kind == LossKind::kSquaredError) return {0.5F * error * error, error};
    if (kind == LossKind::kAbsoluteError || kind == LossKind::kQuantile) {
      const float above = kind == LossKind::kQuantile ? 1 - quantile : 1;
      const float below = kind == LossKind::kQuantile ? -quantile : -1;
      const T slope = error < zero ? zero + below : zero + above;
      return {slope * error, slope};
    }
    const T log_target = Math::log(greater(target, zero + 1e-30F));
    const T log_predicted = Math::log(predicted);
    const T relative_error = Math::divide(error, predicted);
    if (kind == LossKind::kPoisson) {
      return {target * (log_target - log_predicted) + error, relative_error};
    }
    const T root = Math::exp(0.5F * log_predicted);
    const T gap = root - Math::exp(0.5F * log_target);
    return {Math::divide(2.0F * gap * gap, root), Math::divide(relative_error, root)};
  }

  // Returns the loss of a network's output, and overwrites that with the loss's derivative.
  template <class Math, class T>
  LOCKSTEP_PORTABLE T differentiate(LossKind kind, T& output, T target) const {
    const WithDerivative<T> predicted = prediction<Math>(output);
    const WithDerivative<T> found = loss<Math>(kind, predicted.value, target);
    output = found.derivative * predicted.derivative;
    return found.value;
  }

  LOCKSTEP_PORTABLE bool is_least_squares(LossKind kind) const {
    return kind == LossKind::kSquaredError && !is_positive;
  }
};

}  // namespace lockstep::kernels
