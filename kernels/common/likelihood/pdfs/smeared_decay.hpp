// With z = (x - mean) / sigma and r = sigma / lifetime, a decay that a Gaussian has smeared is
// f = exp(r^2 / 2 - r z) erfc((r - z) / sqrt 2).
#pragma once

#include "kernels/common/likelihood/pdfs/voigtian.hpp"

namespace lockstep::kernels {

struct SmearedDecay {
  static constexpr PdfInfo kInfo{"smeared_decay", "lifetime+ mean sigma^",
                                 "A `decay` convolved with a Gaussian."};
  static constexpr int kArguments = 3;
  double rate, mean, inverse, ratio;

  LOCKSTEP_PORTABLE static SmearedDecay of(const double* a, Support /*support*/) {
    return {1 / a[0], a[1], 1 / a[2], a[2] / a[0]};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    const L z = (x - mean) * inverse;
    const L y = (ratio - z) * M_SQRT1_2;
    const L near = M::exp(-0.5 * z * z) * Voigtian::scaled_erfc(y < 0 ? -y : y);
    return y < 0 ? 2 * M::exp(lesser(ratio * (ratio / 2 - z), L{})) - near : near;
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    const L z = (x - mean) * inverse;
    const L edge = kSlope * M::exp(-0.5 * z * z);
    const L by_z = adjoint * (edge - ratio * value);
    const L by_ratio = adjoint * ((ratio - z) * value - edge);
    sums[0] -= by_ratio * (ratio * rate);
    sums[1] -= by_z * inverse;
    sums[2] += by_ratio * rate - by_z * z * inverse;
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    const T r = a[2] / a[0];
    const auto at = [&](T z) -> T {
      const T y = (r - z) * M_SQRT1_2;
      return y < 0 ? exp(r * (r / 2 - z)) * erfc(y) : exp(-0.5 * z * z) * Voigtian::scaled_erfc(y);
    };
    const T first = (from - a[1]) / a[2];
    const T last = (to - a[1]) / a[2];
    return a[0] * (kSlope * gaussian_integral(first, last) + (at(first) - at(last)));
  }

 private:
  static constexpr double kSlope = M_2_SQRTPI * M_SQRT1_2;  // This is the root of 2 / pi.
};

}  // namespace lockstep::kernels
