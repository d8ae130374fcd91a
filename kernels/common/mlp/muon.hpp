// Muon (Jordan et al., 2024) moves a hidden layer's weights along their Nesterov momentum, with all
// singular values brought near 1. Adam trains the biases, the output layer and the embedding.
//
// The momentum X is scaled to a Frobenius norm of 1. Each Newton-Schulz round then takes the Gram
// matrix A of its shorter side, and multiplies X by linear + cubic A + quintic A^2.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

struct Muon {
  static constexpr int kRounds = 3;

  struct Round {
    float linear, cubic, quintic;
  };

  // Each polynomial is the one that stays nearest to 1 on the range that the last has left (Amsel
  // et al., 2025). Together they take singular values from 0.01 to 1.02 to within 0.29 of 1.
  LOCKSTEP_PORTABLE static Round round(int index) {
    if (index == 0) return {7.9424F, -22.2873F, 15.8239F};
    return index == 1 ? Round{3.6168F, -2.6555F, 0.5127F} : Round{2.6681F, -1.9508F, 0.4363F};
  }

  // Updates the moment, and returns the direction. T is float or a SIMD vector of floats.
  template <class T>
  LOCKSTEP_PORTABLE static T nesterov(const OptimizerStep& step, T& moment, T summed_gradient) {
    const T gradient = summed_gradient * step.gradient_scale;
    moment = step.beta1 * moment + gradient;
    return gradient + step.beta1 * moment;
  }

  LOCKSTEP_PORTABLE static float norm(float sum_of_squares) {
    return sqrtf(sum_of_squares + kAdamEpsilon * kAdamEpsilon);
  }

  LOCKSTEP_PORTABLE static float inverse_norm(float sum_of_squares) {
    return 1 / norm(sum_of_squares);
  }

  // A weight then moves about as far as under Adam, so one rate serves both (Liu et al., 2025).
  LOCKSTEP_PORTABLE static float step_size(const MlpLayer& layer, float rate) {
    return 0.2F * rate * sqrtf(static_cast<float>(greater(layer.inputs, layer.outputs)));
  }
};

}  // namespace lockstep::kernels
