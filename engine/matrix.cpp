#include "engine/matrix.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace lockstep::engine {
namespace {

// Eigen stores its matrices column by column.
Eigen::MatrixXd as_eigen(const Matrix& matrix) {
  const auto size = static_cast<Eigen::Index>(matrix.size);
  return Eigen::Map<const Eigen::MatrixXd>(matrix.cells.data(), size, size).transpose();
}

Matrix from_eigen(Eigen::MatrixXd matrix) {
  matrix.transposeInPlace();
  return {static_cast<size_t>(matrix.rows()), {matrix.data(), matrix.data() + matrix.size()}};
}

}  // namespace

Matrix Matrix::operator*(const Matrix& other) const {
  return from_eigen(as_eigen(*this) * as_eigen(other));
}

Matrix Matrix::transposed() const { return from_eigen(as_eigen(*this).transpose()); }

Matrix Matrix::triangular_inverse() const {
  const Eigen::MatrixXd lower = as_eigen(*this);
  return from_eigen(lower.triangularView<Eigen::Lower>().solve(
      Eigen::MatrixXd::Identity(lower.rows(), lower.cols())));
}

Eigendecomposition Eigendecomposition::of(const Matrix& matrix) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(as_eigen(matrix));
  const Eigen::VectorXd& found = solver.eigenvalues();
  return {{found.data(), found.data() + found.size()}, from_eigen(solver.eigenvectors())};
}

std::optional<Matrix> cholesky(const Matrix& matrix) {
  const Eigen::LLT<Eigen::MatrixXd> solver(as_eigen(matrix));
  const Eigen::MatrixXd lower = solver.matrixL();
  if (solver.info() != Eigen::Success || !lower.allFinite()) return std::nullopt;
  return from_eigen(lower);
}

}  // namespace lockstep::engine
