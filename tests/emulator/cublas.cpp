// This file computes the one GEMM that lockstep asks of cuBLAS, straight from its definition.
#include "kernels/cuda/runtime/cublas.hpp"

#include <vector>

#include "tests/emulator/matrices.hpp"

namespace lockstep::kernels::cuda {
namespace {

// Operands are column-major.
struct Operand {
  const void* data;
  cudaDataType type;
  size_t leading;
  cublasOperation_t operation;

  bool holds(size_t rows, size_t columns) const {
    return leading >= (operation == CUBLAS_OP_N ? rows : columns);
  }

  std::vector<float> read(size_t rows, size_t columns) const {
    std::vector<float> cells(rows * columns);
    for (size_t i = 0; i < cells.size(); ++i) {
      const size_t row = i % rows;
      const size_t column = i / rows;
      const size_t at = operation == CUBLAS_OP_N ? row + column * leading : column + row * leading;
      cells[i] = type == CUDA_R_32F ? static_cast<const float*>(data)[at]
                                    : emulator::to_float(static_cast<const uint16_t*>(data)[at], 0);
    }
    return cells;
  }
};

cublasStatus_t gemm(cublasHandle_t /*handle*/, cublasOperation_t on_a, cublasOperation_t on_b,
                    int m, int n, int k, const void* alpha, const void* a, cudaDataType a_type,
                    int lda, const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
                    cudaDataType c_type, int ldc, cublasComputeType_t /*compute*/,
                    cublasGemmAlgo_t /*algorithm*/) {
  const Operand left{a, a_type, static_cast<size_t>(lda), on_a};
  const Operand right{b, b_type, static_cast<size_t>(ldb), on_b};
  if (!left.holds(m, k) || !right.holds(k, n) || ldc < m) return CUBLAS_STATUS_INVALID_VALUE;
  if (a_type != b_type || *static_cast<const float*>(alpha) != 1 ||
      *static_cast<const float*>(beta) != 0) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  emulator::submit([=, rows = static_cast<size_t>(m), depth = static_cast<size_t>(k)] {
    const std::vector<float> lefts = left.read(rows, depth);
    const std::vector<float> rights = right.read(depth, n);
    for (size_t column = 0; column < rights.size() / depth; ++column) {
      std::vector<float> sums(rows);
      for (size_t i = 0; i < depth; ++i) {
        const float factor = rights[column * depth + i];
        for (size_t row = 0; row < rows; ++row) sums[row] += lefts[i * rows + row] * factor;
      }
      for (size_t row = 0; row < rows; ++row) {
        if (c_type == CUDA_R_32F) {
          static_cast<float*>(c)[column * ldc + row] = sums[row];
        } else {
          static_cast<uint16_t*>(c)[column * ldc + row] = emulator::to_half(sums[row]);
        }
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

const CublasApi& cublas() {
  const auto succeed = [](auto... /*arguments*/) { return CUBLAS_STATUS_SUCCESS; };
  static const CublasApi functions{
      .create = succeed,
      .destroy = succeed,
      .set_math_mode = succeed,
      .set_stream = succeed,
      .set_workspace = succeed,
      .describe = [](cublasStatus_t) { return "the emulator refused"; },
      .gemm = gemm};
  return functions;
}

}  // namespace lockstep::kernels::cuda
