#include "base/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <unsupported/Eigen/SpecialFunctions>

namespace lockstep::inline base {

double normal_quantile(double probability) { return Eigen::numext::ndtri(probability); }

double student_quantile(double probability, double degrees_of_freedom) {
  return quantile(boost::math::students_t(degrees_of_freedom), probability);
}

double chi_squared_tail(double value, double degrees_of_freedom) {
  return Eigen::numext::igammac(degrees_of_freedom / 2, value / 2);
}

// This rounds as SciPy's mquantiles does, which decides on which side equal draws fall in ArviZ.
double quantile_of(std::span<const double> sorted, double probability) {
  const double rank = static_cast<double>(sorted.size()) * probability + (1 - probability);
  const size_t below = std::clamp<size_t>(static_cast<size_t>(rank), 1, sorted.size());
  const double part = rank - static_cast<double>(below);
  return (1 - part) * sorted[below - 1] + part * sorted[std::min(below, sorted.size() - 1)];
}

}  // namespace lockstep::inline base
