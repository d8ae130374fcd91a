// The training loss of one event, and its gradient with respect to the model's outputs.
#pragma once

#include "kernels/common/event_view.hpp"

namespace lockstep::kernels {

// For classifiers, squared error is taken on the probabilities.
enum class LossKind : int { kCrossEntropy, kSquaredError };

// One event's outputs, `stride` floats apart.
struct Outputs {
  float* first;
  int stride, count;

  LOCKSTEP_PORTABLE float& operator[](int index) const { return *row_of(first, index, stride); }
};

struct Loss {
  LossKind kind;
  float smoothing;  // the share of a label that is spread evenly over all classes

  // Returns the unweighted loss and overwrites the outputs with its gradient.
  template <class Math>
  LOCKSTEP_PORTABLE float differentiate(Head head, Outputs z, const float* target) const {
    if (head == Head::kBinary) return binary<Math>(z[0], target[0]);
    if (head == Head::kSoftmax) return softmax<Math>(z, static_cast<int>(target[0]));
    float loss = 0;
    for (int k = 0; k < z.count; ++k) {
      z[k] -= target[k];
      loss += 0.5F * z[k] * z[k];
    }
    return loss;
  }

 private:
  template <class Math>
  LOCKSTEP_PORTABLE float binary(float& output, float label) const {
    const float z = output;
    const float target = label + smoothing * (0.5F - label);
    const float tail = Math::exp(-greater(z, -z));
    const float p = Math::divide(z < 0 ? tail : 1.0F, 1 + tail);
    if (kind == LossKind::kCrossEntropy) {
      output = p - target;
      return greater(z, 0.0F) - target * z + Math::log(1 + tail);
    }
    output = (p - target) * p * (1 - p);
    return 0.5F * (p - target) * (p - target);
  }

  template <class Math>
  LOCKSTEP_PORTABLE float softmax(Outputs z, int label) const {
    const float floor = Math::divide(smoothing, static_cast<float>(z.count));
    const auto target = [&](int k) { return k == label ? floor + (1 - smoothing) : floor; };
    float top = z[0];
    for (int k = 1; k < z.count; ++k) top = greater(top, z[k]);
    float total = 0;
    float expected_logit = 0;
    for (int k = 0; k < z.count; ++k) {
      const float shifted = z[k] - top;  // at most 0, so exp cannot overflow
      expected_logit += target(k) * shifted;
      z[k] = Math::exp(shifted);
      total += z[k];
    }
    const float share = Math::divide(1.0F, total);
    if (kind == LossKind::kCrossEntropy) {
      for (int k = 0; k < z.count; ++k) z[k] = z[k] * share - target(k);
      return Math::log(total) - expected_logit;
    }
    float loss = 0;
    float mean_error = 0;
    for (int k = 0; k < z.count; ++k) {
      z[k] *= share;
      const float error = z[k] - target(k);
      loss += 0.5F * error * error;
      mean_error += z[k] * error;
    }
    for (int k = 0; k < z.count; ++k) z[k] *= z[k] - target(k) - mean_error;
    return loss;
  }
};

}  // namespace lockstep::kernels
