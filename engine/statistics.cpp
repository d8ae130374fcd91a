#include "engine/statistics.hpp"

#include <unsupported/Eigen/SpecialFunctions>

namespace lockstep {

double normal_quantile(double share) { return Eigen::numext::ndtri(share); }

double quantile_of(std::span<const double> sorted, double share) {
  return sorted[std::llround(share * static_cast<double>(sorted.size() - 1))];
}

}  // namespace lockstep
