// PDFs share these integrals, of a double or a Dual. Each keeps its precision far out in a tail.
#pragma once

#include "kernels/common/likelihood/dual.hpp"

namespace lockstep::kernels {

// Integrates exp(-z^2 / 2).
template <class T>
LOCKSTEP_PORTABLE T bell_integral(T from, T to) {
  const T a = (to < 0 ? -to : from) * M_SQRT1_2;
  const T b = (to < 0 ? -from : to) * M_SQRT1_2;
  return M_SQRT2 / M_2_SQRTPI * (1 < a ? erfc(a) - erfc(b) : erf(b) - erf(a));
}

// Integrates exp(rate x).
template <class T>
LOCKSTEP_PORTABLE T exponential_integral(T rate, T from, T to) {
  const T z = rate * (to - from);
  if (1e-4 < z * z) return (exp(rate * to) - exp(rate * from)) / rate;
  const T growth = 1 + z / 2 * (1 + z / 3 * (1 + z / 4 * (1 + z / 5 * (1 + z / 6 * (1 + z / 7)))));
  return exp(rate * from) * (to - from) * growth;
}

// Integrates sqrt(u) exp(rate u) from 0, by a series that needs rate * to >= -1.
template <class T>
LOCKSTEP_PORTABLE T rising_root_integral(T rate, T to) {
  if (!(0 < to)) return 0;
  T sum = 0;
  T term = 1;
  for (int k = 0; k < 20 || (k < 2000 && 1e-18 * sum < term); ++k) {
    sum = sum + term / (k + 1.5);
    term = term * rate * to / (k + 1);
  }
  return to * sqrt(to) * sum;
}

// Integrates sqrt(u) exp(rate u) between limits that are not negative.
template <class T>
LOCKSTEP_PORTABLE T root_integral(T rate, T from, T to) {
  if (!(rate * to < -1)) return rising_root_integral(rate, to) - rising_root_integral(rate, from);
  const auto beyond = [&](T u) -> T {
    if (!(0 < u)) return 1 / M_2_SQRTPI;
    const T root = sqrt(-rate * u);
    return root * exp(rate * u) + erfc(root) / M_2_SQRTPI;
  };
  return (beyond(from) - beyond(to)) / (-rate * sqrt(-rate));
}

}  // namespace lockstep::kernels
