// Owning wrappers over the CUDA runtime, which throw on failure.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace lockstep::kernels {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would report it again
  throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " +
                           cudaGetErrorString(status));
}

using CudaStream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;

// It waits for earlier work on the default stream, which is where copies go.
inline CudaStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "creating a stream");
  return {stream, cudaStreamDestroy};
}

// An int in host memory that running kernels can read.
using MappedFlag = std::unique_ptr<int, cudaError_t (*)(void*)>;

inline MappedFlag make_mapped_flag() {
  void* flag = nullptr;
  check(cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped), "allocating host memory");
  return {static_cast<int*>(flag), cudaFreeHost};
}

template <class Argument>
const void* address_of(void (*kernel)(Argument)) {
  return reinterpret_cast<const void*>(kernel);
}

template <class Argument>
cudaFuncAttributes attributes_of(void (*kernel)(Argument)) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, address_of(kernel)), "loading a kernel");
  return attributes;
}

struct Grid {
  size_t blocks;
  int threads;
  int shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

template <class Argument>
void launch_kernel(void (*kernel)(Argument), const Grid& grid, Argument argument) {
  void* arguments[] = {&argument};
  check(cudaLaunchKernel(address_of(kernel), dim3(grid.blocks), dim3(grid.threads), arguments,
                         grid.shared_bytes, grid.stream),
        "launching a kernel");
}

}  // namespace lockstep::kernels
