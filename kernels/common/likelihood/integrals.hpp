// PDFs share these integrals, of a double or a Dual. Each keeps its precision far out in a tail.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

// A dual number carries its derivative in one direction, and so differentiates the integrals.
struct Dual {
  double value, derivative;

  Dual() = default;
  LOCKSTEP_PORTABLE Dual(double number, double tangent = 0) : value(number), derivative(tangent) {}

  LOCKSTEP_PORTABLE friend Dual operator-(Dual a) { return {-a.value, -a.derivative}; }
  LOCKSTEP_PORTABLE friend Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.derivative + b.derivative};
  }
  LOCKSTEP_PORTABLE friend Dual operator-(Dual a, Dual b) { return a + -b; }
  LOCKSTEP_PORTABLE friend Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.derivative * b.value + a.value * b.derivative};
  }
  LOCKSTEP_PORTABLE friend Dual operator/(Dual a, Dual b) {
    const double ratio = a.value / b.value;
    return {ratio, (a.derivative - ratio * b.derivative) / b.value};
  }
  LOCKSTEP_PORTABLE friend bool operator<(Dual a, Dual b) { return a.value < b.value; }

  LOCKSTEP_PORTABLE friend Dual exp(Dual a) {
    const double power = ::exp(a.value);
    return {power, power * a.derivative};
  }
  LOCKSTEP_PORTABLE friend Dual log1p(Dual a) {
    return {::log1p(a.value), a.derivative / (1 + a.value)};
  }
  LOCKSTEP_PORTABLE friend Dual sqrt(Dual a) {
    const double root = ::sqrt(a.value);
    return {root, a.derivative / (2 * root)};
  }
  LOCKSTEP_PORTABLE friend Dual atan(Dual a) {
    return {::atan(a.value), a.derivative / (1 + a.value * a.value)};
  }
  LOCKSTEP_PORTABLE friend Dual asinh(Dual a) {
    return {::asinh(a.value), a.derivative / ::sqrt(1 + a.value * a.value)};
  }
  LOCKSTEP_PORTABLE friend Dual erf(Dual a) { return {::erf(a.value), a.erf_derivative()}; }
  LOCKSTEP_PORTABLE friend Dual erfc(Dual a) { return {::erfc(a.value), -a.erf_derivative()}; }

 private:
  LOCKSTEP_PORTABLE double erf_derivative() const {
    return M_2_SQRTPI * ::exp(-value * value) * derivative;
  }
};

LOCKSTEP_PORTABLE double without_derivative(Dual number) { return number.value; }

// Integrates exp(-z^2 / 2).
template <class T>
LOCKSTEP_PORTABLE T gaussian_integral(T from, T to) {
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
