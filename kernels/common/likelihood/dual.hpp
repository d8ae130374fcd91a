// A dual number carries its derivative in one direction. It differentiates the integrals of PDFs.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

struct Dual {
  double value, slope;

  Dual() = default;
  LOCKSTEP_PORTABLE Dual(double number, double derivative = 0) : value(number), slope(derivative) {}

  LOCKSTEP_PORTABLE friend Dual operator-(Dual a) { return {-a.value, -a.slope}; }
  LOCKSTEP_PORTABLE friend Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  LOCKSTEP_PORTABLE friend Dual operator-(Dual a, Dual b) { return a + -b; }
  LOCKSTEP_PORTABLE friend Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
  LOCKSTEP_PORTABLE friend Dual operator/(Dual a, Dual b) {
    const double ratio = a.value / b.value;
    return {ratio, (a.slope - ratio * b.slope) / b.value};
  }
  LOCKSTEP_PORTABLE friend bool operator<(Dual a, Dual b) { return a.value < b.value; }

  LOCKSTEP_PORTABLE friend Dual exp(Dual a) {
    const double power = ::exp(a.value);
    return {power, power * a.slope};
  }
  LOCKSTEP_PORTABLE friend Dual log1p(Dual a) {
    return {::log1p(a.value), a.slope / (1 + a.value)};
  }
  LOCKSTEP_PORTABLE friend Dual sqrt(Dual a) {
    const double root = ::sqrt(a.value);
    return {root, a.slope / (2 * root)};
  }
  LOCKSTEP_PORTABLE friend Dual atan(Dual a) {
    return {::atan(a.value), a.slope / (1 + a.value * a.value)};
  }
  LOCKSTEP_PORTABLE friend Dual erf(Dual a) { return {::erf(a.value), a.erf_slope()}; }
  LOCKSTEP_PORTABLE friend Dual erfc(Dual a) { return {::erfc(a.value), -a.erf_slope()}; }

 private:
  LOCKSTEP_PORTABLE double erf_slope() const { return M_2_SQRTPI * ::exp(-value * value) * slope; }
};

}  // namespace lockstep::kernels
