// This file does linear algebra on small square matrices. It hides Eigen, which is slow to compile.
#pragma once

#include <optional>
#include <vector>

namespace lockstep::engine {

struct Matrix {
  size_t size = 0;
  std::vector<double> cells;  // The cells are row-major.

  static Matrix zero(size_t size) { return {size, std::vector<double>(size * size)}; }

  double& operator()(size_t row, size_t column) { return cells[row * size + column]; }
  double operator()(size_t row, size_t column) const { return cells[row * size + column]; }
  Matrix operator*(const Matrix& other) const;
  Matrix transposed() const;
  // The matrix must be lower triangular.
  Matrix triangular_inverse() const;
};

// A symmetric matrix has these eigenvalues, in rising order, and these eigenvectors as columns.
struct Eigendecomposition {
  std::vector<double> values;
  Matrix vectors;

  static Eigendecomposition of(const Matrix& matrix);
};

// Returns the lower triangular L with L L' = matrix, or nothing unless it is positive definite.
std::optional<Matrix> cholesky(const Matrix& matrix);

}  // namespace lockstep::engine
