// This file multiplies row-major matrices in device memory through cuBLAS, with float32 sums.
#pragma once

#include <span>
#include <utility>

#include "kernels/cuda/runtime/cublas.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {

struct DeviceMatrix {
  void* data;
  int stride;
  bool is_fp16;
  bool transposed = false;

  DeviceMatrix transpose() const { return {data, stride, is_fp16, !transposed}; }
  cudaDataType type() const { return is_fp16 ? CUDA_R_16F : CUDA_R_32F; }
  cublasOperation_t operation() const { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }
};

class Gemm {
 public:
  Gemm() {
    cublasHandle_t handle = nullptr;
    check(cublas().create(&handle), "starting");
    handle_.reset(handle);
    check(cublas().set_math_mode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
          "starting");
  }

  // Results depend on the workspace's size, and on nothing else that is set here.
  void bind(cudaStream_t stream, std::span<std::byte> workspace) {
    check(cublas().set_stream(handle_.get(), stream), "choosing a stream");
    check(cublas().set_workspace(handle_.get(), workspace.data(), workspace.size()),
          "choosing a workspace");
  }

  // Computes c (m x n) = a (m x k) b (k x n). cuBLAS is column-major, so it computes c' = b' a'.
  void multiply(DeviceMatrix c, DeviceMatrix a, DeviceMatrix b, int m, int n, int k) {
    if (c.transposed) {
      a = std::exchange(b, a.transpose()).transpose();
      std::swap(m, n);
    }
    const float one = 1;
    const float zero = 0;
    check(cublas().gemm(handle_.get(), b.operation(), a.operation(), n, m, k, &one, b.data,
                        b.type(), b.stride, a.data, a.type(), a.stride, &zero, c.data, c.type(),
                        c.stride, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "multiplying");
  }

 private:
  static void check(cublasStatus_t status, const std::string& doing) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw std::runtime_error("cuBLAS failed while " + doing + ": " + cublas().describe(status));
  }

  std::unique_ptr<cublasContext, decltype(CublasApi::destroy)> handle_{nullptr, cublas().destroy};
};

}  // namespace lockstep::kernels::cuda
