// This header gives one event's training loss, and its gradient with respect to the outputs. T is
// float or a SIMD vector of floats, with an event in each lane.
#pragma once

#include "kernels/common/event_view.hpp"

namespace lockstep::kernels {

// This is a view of one event's outputs, which lie `stride` apart.
template <class T>
struct OutputSpanOf {
  T* first;
  int stride, count;

  LOCKSTEP_PORTABLE T& operator[](int index) const { return *row_of(first, index, stride); }

  // Threads that share an event each take some outputs, and hide these four with their own.
  static constexpr int kStep = 1;
  LOCKSTEP_PORTABLE static int begin() { return 0; }
  LOCKSTEP_PORTABLE static T sum(T own) { return own; }
  LOCKSTEP_PORTABLE static T max(T own) { return own; }
};

template <class T>
struct LossOf {
  LossKind kind;
  T smoothing;  // Label smoothing spreads this fraction of a label evenly over all classes.

  // Returns the unweighted loss and overwrites the outputs with its gradient. target[k] is a T.
  template <class Math, class Outputs = OutputSpanOf<T>, class Targets>
  LOCKSTEP_PORTABLE T differentiate(Head head, const Regression& regression, Outputs z,
                                    Targets target) const {
    if (head == Head::kBinary) return binary<Math>(z[0], target[0]);
    if (head == Head::kSoftmax) return softmax<Math>(z, target[0]);
    T loss{};
    for (int k = Outputs::begin(); k < z.count; k += Outputs::kStep) {
      loss += regression.differentiate<Math, T>(kind, z[k], target[k]);
    }
    return Outputs::sum(loss);
  }

 private:
  template <class Math>
  LOCKSTEP_PORTABLE T binary(T& output, T label) const {
    const T zero{};
    const T one = zero + 1.0F;
    const T z = output;
    const T target = label + smoothing * (0.5F - label);
    const T tail = Math::exp(-greater(z, -z));
    const T p = Math::divide(z < zero ? tail : one, one + tail);
    if (kind == LossKind::kCrossEntropy) {
      output = p - target;
      return greater(z, zero) - target * z + Math::log(one + tail);
    }
    output = (p - target) * p * (one - p);
    return 0.5F * (p - target) * (p - target);
  }

  template <class Math, class Outputs>
  LOCKSTEP_PORTABLE T softmax(Outputs z, T label) const {
    const T one = T{} + 1.0F;
    const T floor = Math::divide(smoothing, one * static_cast<float>(z.count));
    const T peak = floor + (one - smoothing);
    const auto target = [&](int k) { return label == static_cast<float>(k) ? peak : floor; };
    T top = z[Outputs::begin()];
    for (int k = Outputs::begin() + Outputs::kStep; k < z.count; k += Outputs::kStep) {
      top = greater(top, z[k]);
    }
    top = Outputs::max(top);
    T total{};
    T expected_logit{};
    for (int k = Outputs::begin(); k < z.count; k += Outputs::kStep) {
      const T shifted = z[k] - top;  // It is at most 0, so exp cannot overflow.
      expected_logit += target(k) * shifted;
      z[k] = Math::exp(shifted);
      total += z[k];
    }
    total = Outputs::sum(total);
    const T inverse_total = Math::divide(one, total);
    if (kind == LossKind::kCrossEntropy) {
      for (int k = Outputs::begin(); k < z.count; k += Outputs::kStep) {
        z[k] = z[k] * inverse_total - target(k);
      }
      return Math::log(total) - Outputs::sum(expected_logit);
    }
    T loss{};
    T mean_error{};
    for (int k = Outputs::begin(); k < z.count; k += Outputs::kStep) {
      z[k] *= inverse_total;
      const T error = z[k] - target(k);
      loss += 0.5F * error * error;
      mean_error += z[k] * error;
    }
    mean_error = Outputs::sum(mean_error);
    for (int k = Outputs::begin(); k < z.count; k += Outputs::kStep) {
      z[k] *= z[k] - target(k) - mean_error;
    }
    return Outputs::sum(loss);
  }
};

using OutputSpan = OutputSpanOf<float>;
using Loss = LossOf<float>;

}  // namespace lockstep::kernels
