#include "kernels/cuda/runtime/gemm.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include "kernels/cuda/runtime/cublas.hpp"

namespace lockstep::kernels {
namespace {

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuBLAS failed while ") + doing + ": " +
                           cublas().describe(status));
}

cublasHandle_t make_handle() {
  cublasHandle_t handle = nullptr;
  check(cublas().create(&handle), "starting");
  return handle;
}

cudaDataType type_of(const DeviceMatrix& matrix) { return matrix.half ? CUDA_R_16F : CUDA_R_32F; }

cublasOperation_t operation_on(const DeviceMatrix& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

Gemm::Gemm() : handle_(make_handle(), [](cublasContext* handle) { cublas().destroy(handle); }) {
  check(cublas().set_math_mode(handle_.get(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
        "starting");
}

void Gemm::work_in(CUstream_st* stream, std::span<std::byte> workspace) {
  check(cublas().set_stream(handle_.get(), stream), "choosing a stream");
  check(cublas().set_workspace(handle_.get(), workspace.data(), workspace.size()),
        "choosing a workspace");
}

// cuBLAS is column-major, so it sees each matrix transposed, and computes c' = b' a'.
void Gemm::multiply(DeviceMatrix c, DeviceMatrix a, DeviceMatrix b, GemmSize size) {
  if (c.transposed) {
    c = c.transpose();
    a = std::exchange(b, a.transpose()).transpose();
    std::swap(size.rows, size.columns);
  }
  const float one = 1;
  const float zero = 0;
  check(cublas().gemm(handle_.get(), operation_on(b), operation_on(a), size.columns, size.rows,
                      size.depth, &one, b.data, type_of(b), b.stride, a.data, type_of(a), a.stride,
                      &zero, c.data, type_of(c), c.stride, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
        "multiplying");
}

}  // namespace lockstep::kernels
