// Products of row-major matrices in device memory, summed in float32.
#pragma once

#include <memory>
#include <span>

struct cublasContext;
struct CUstream_st;

namespace lockstep::kernels {

struct DeviceMatrix {
  void* data;
  int stride;
  bool half;  // float16, or else float32
  bool transposed = false;

  DeviceMatrix transpose() const { return {data, stride, half, !transposed}; }
};

struct GemmSize {
  int rows, columns, depth;
};

class Gemm {
 public:
  Gemm();

  // Results depend on the workspace's size, and on nothing else that is set here.
  void work_in(CUstream_st* stream, std::span<std::byte> workspace);
  // c = a b
  void multiply(DeviceMatrix c, DeviceMatrix a, DeviceMatrix b, GemmSize size);

 private:
  std::unique_ptr<cublasContext, void (*)(cublasContext*)> handle_;
};

}  // namespace lockstep::kernels
