// A VaryingNoise is a regression's noise whose scale is a further output of the network. T holds
// one event, or one in each SIMD lane.
#pragma once

#include "kernels/common/regression.hpp"

namespace lockstep::kernels {

// Under each, the network's prediction is the target's mean.
enum class NoiseShape { kNormal, kStudent, kLogNormal };

struct VaryingNoise {
  bool is_used;
  NoiseShape shape;
  int degrees;  // Student's t has so many degrees of freedom.
  float floor;
  // These two are those of the Regression whose link turns an output into the mean.
  bool is_positive;
  float shift;

  template <class Math, class T>
  LOCKSTEP_PORTABLE WithDerivative<T> mean_of(T output) const {
    return Regression{is_positive, shift}.prediction<Math, T>(output);
  }

  // The negative log likelihood leaves out a constant. The derivatives are by the two outputs.
  template <class T>
  struct Terms {
    T nll, by_mean, by_scale;
  };

  // The scale is floor + ln(1 + exp(output - 1)), in standardised units or of the logarithm.
  template <class Math, class T>
  LOCKSTEP_PORTABLE WithDerivative<T> scale(T output) const {
    const WithDerivative<T> above = Regression{true, -1}.prediction<Math, T>(output);
    return {above.value + floor, above.derivative};
  }

  template <class Math, class T>
  LOCKSTEP_PORTABLE Terms<T> differentiate(T mean_output, T scale_output, T target) const {
    const T one = T{} + 1.0F;
    const WithDerivative<T> mean = mean_of<Math, T>(mean_output);
    const WithDerivative<T> sigma = scale<Math, T>(scale_output);
    const T inverse = Math::divide(one, sigma.value);
    const T log_sigma = Math::log(sigma.value);
    if (shape == NoiseShape::kLogNormal) {
      const T ratio = Math::divide(mean.value, greater(target, one * 1e-20F));
      const T z = Math::log(ratio) * inverse - 0.5F * sigma.value;
      return {log_sigma + 0.5F * z * z, z * inverse * Math::divide(mean.derivative, mean.value),
              ((one - z * z) * inverse - z) * sigma.derivative};
    }
    const T z = (mean.value - target) * inverse;
    T nll = 0.5F * z * z;
    T pull = z;
    if (shape == NoiseShape::kStudent) {
      const auto nu = static_cast<float>(degrees);
      const T base = one + z * z * (1 / nu);
      nll = (nu + 1) / 2 * Math::log(base);
      pull = Math::divide((nu + 1) / nu * z, base);
    }
    return {log_sigma + nll, pull * inverse * mean.derivative,
            (one - pull * z) * inverse * sigma.derivative};
  }
};

}  // namespace lockstep::kernels
