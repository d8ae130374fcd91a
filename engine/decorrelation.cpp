#include "engine/decorrelation.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "kernels/common/event_view.hpp"

namespace lockstep {

Decorrelation Decorrelation::fit(std::span<const float> rows, size_t stride,
                                 std::vector<size_t> places) {
  constexpr double kLeastVariance = 1e-8;  // below which float32's rounding would be blown up
  const auto width = std::ssize(places);
  const size_t count = rows.size() / stride;
  if (width == 0) return {};
  Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(width, width);
  Eigen::VectorXd row(width);
  for (size_t r = 0; r < count; ++r) {
    for (Eigen::Index i = 0; i < width; ++i) row[i] = rows[r * stride + places[i]];
    for (Eigen::Index i = 0; i < width; ++i) covariance.col(i) += row * row[i];
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(covariance /
                                                              static_cast<double>(count));
  const Eigen::VectorXd factors = solver.eigenvalues().unaryExpr(
      [](double variance) { return variance > kLeastVariance ? 1 / std::sqrt(variance) : 0; });
  const Eigen::MatrixXd root =
      solver.eigenvectors() * factors.asDiagonal() * solver.eigenvectors().transpose();
  return {std::move(places), {root.data(), root.data() + root.size()}};
}

// Written out, so that a row's sums do not depend on the rows around it.
void Decorrelation::apply(std::span<float> rows, size_t stride) const {
  constexpr double kLargest = kernels::kLargestInput;
  const size_t width = places.size();
  std::vector<double> sums(width);
  for (size_t start = 0; start < rows.size() && width > 0; start += stride) {
    std::ranges::fill(sums, 0);
    for (size_t i = 0; i < width; ++i) {
      const double input = rows[start + places[i]];
      for (size_t j = 0; j < width; ++j) sums[j] += input * matrix[i * width + j];
    }
    for (size_t j = 0; j < width; ++j) {
      rows[start + places[j]] = static_cast<float>(std::clamp(sums[j], -kLargest, kLargest));
    }
  }
}

}  // namespace lockstep
