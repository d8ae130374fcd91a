// This file has the standard normal distribution, Student's t, chi-squared, and the quantiles of a
// sample.
#pragma once

#include <cmath>
#include <numbers>
#include <span>

namespace lockstep::inline base {

inline double normal_density(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

inline double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double normal_quantile(double probability);
double student_quantile(double probability, double degrees_of_freedom);
// Returns the probability of a larger value.
double chi_squared_tail(double value, double degrees_of_freedom);

// Interpolates linearly between the two nearest of the sorted values.
double quantile_of(std::span<const double> sorted, double probability);

}  // namespace lockstep::inline base
