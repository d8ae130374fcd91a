#include "base/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <unsupported/Eigen/SpecialFunctions>

namespace lockstep {

double normal_quantile(double share) { return Eigen::numext::ndtri(share); }

double student_quantile(double share, double degrees_of_freedom) {
  return quantile(boost::math::students_t(degrees_of_freedom), share);
}

// Rounded as SciPy's mquantiles rounds, which decides on which side equal draws fall in ArviZ.
double quantile_of(std::span<const double> sorted, double share) {
  const double rank = static_cast<double>(sorted.size()) * share + (1 - share);
  const size_t below = std::clamp<size_t>(static_cast<size_t>(rank), 1, sorted.size());
  const double part = rank - static_cast<double>(below);
  return (1 - part) * sorted[below - 1] + part * sorted[std::min(below, sorted.size() - 1)];
}

}  // namespace lockstep
