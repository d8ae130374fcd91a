// Small square matrices on the host. Eigen does the work, behind this so that it is compiled once.
#pragma once

#include <optional>
#include <vector>

namespace lockstep {

struct Matrix {
  size_t size = 0;
  std::vector<double> cells;  // row by row

  static Matrix zero(size_t size) { return {size, std::vector<double>(size * size)}; }

  double& operator()(size_t row, size_t column) { return cells[row * size + column]; }
  double operator()(size_t row, size_t column) const { return cells[row * size + column]; }
  Matrix operator*(const Matrix& other) const;
  Matrix transposed() const;
  // Of a lower triangle.
  Matrix triangular_inverse() const;
};

// Of a symmetric matrix: its eigenvalues, rising, and its eigenvectors as columns.
struct Spectrum {
  std::vector<double> values;
  Matrix vectors;

  static Spectrum of(const Matrix& matrix);
};

// The lower triangle L with L L' equal to the matrix, if that is positive definite.
std::optional<Matrix> cholesky(const Matrix& matrix);

}  // namespace lockstep
