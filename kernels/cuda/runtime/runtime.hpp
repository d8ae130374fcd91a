// This file wraps the CUDA runtime in owning types and in functions that throw on failure.
#pragma once

#include <cuda_runtime_api.h>

#include <exception>
#include <memory>
#include <stdexcept>
#include <string>

#include "kernels/common/device.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next call would report the error again.
  throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " +
                           cudaGetErrorString(status));
}

const cudaDeviceProp& gpu_properties(const Device& device);
// Returns the time within which a launch should end, or 0 if there is no limit.
double launch_seconds(const Device& device);

// Each host thread has its own current GPU.
inline void use_on_this_thread(const Device& device) {
  check(cudaSetDevice(device.properties().index), "opening the GPU");
}

using CudaStream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;

// A blocking stream waits for earlier work on the default stream, which is where copies go.
inline CudaStream make_stream(bool non_blocking = false, int priority = 0) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(
            &stream, non_blocking ? cudaStreamNonBlocking : cudaStreamDefault, priority),
        "creating a stream");
  return {stream, cudaStreamDestroy};
}

inline DeviceMemory allocate_on_gpu(size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes), "allocating GPU memory");
  return {static_cast<std::byte*>(data), cudaFree};
}

inline void copy_to_gpu(void* to, const void* from, size_t bytes, const CudaStream& stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream.get()),
        "copying to the GPU");
  check(cudaStreamSynchronize(stream.get()), "copying to the GPU");
}

// The GPU copies from this host memory at full speed.
using PinnedMemory = std::unique_ptr<std::byte, cudaError_t (*)(void*)>;

inline PinnedMemory allocate_pinned(size_t bytes) {
  void* data = nullptr;
  check(cudaHostAlloc(&data, bytes, cudaHostAllocDefault), "allocating host memory");
  return {static_cast<std::byte*>(data), cudaFreeHost};
}

struct GraphDeleter {
  void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
  void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
};

using CudaGraph = std::unique_ptr<CUgraphExec_st, GraphDeleter>;

// Captures what queue() puts on the stream, without running it.
template <class Queue>
CudaGraph capture_graph(cudaStream_t stream, Queue queue) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "capturing a graph");
  std::exception_ptr failure;
  try {
    queue();
  } catch (const std::exception&) {
    failure = std::current_exception();  // The stream must leave capture mode first.
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &captured);
  const std::unique_ptr<CUgraph_st, GraphDeleter> owner(captured);
  if (failure) std::rethrow_exception(failure);
  check(status, "capturing a graph");
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, captured, 0), "preparing a graph");
  return CudaGraph(graph);
}

template <class Argument>
const void* address_of(Kernel<Argument> kernel) {
  return reinterpret_cast<const void*>(kernel);
}

template <class Argument>
cudaFuncAttributes attributes_of(Kernel<Argument> kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, address_of(kernel)), "loading a kernel");
  return attributes;
}

// Returns the most dynamic shared memory that a block can have.
inline int max_shared_bytes(const cudaDeviceProp& gpu) {
  return static_cast<int>(gpu.sharedMemPerBlockOptin) - kStaticSharedBytes;
}

template <class Argument>
void allow_shared_bytes(Kernel<Argument> kernel, int bytes) {
  check(
      cudaFuncSetAttribute(address_of(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
      "reserving shared memory");
}

struct LaunchConfig {
  size_t blocks;
  int threads;
  int shared_bytes = 0;
  cudaStream_t stream = nullptr;
  bool cooperative = false;  // Blocks that wait for each other must all run at once.
};

template <class Argument>
void launch_kernel(Kernel<Argument> kernel, const LaunchConfig& grid, Argument argument) {
  void* arguments[] = {&argument};
  using Launch = cudaError_t (*)(const void*, dim3, dim3, void**, size_t, cudaStream_t);
  const Launch launch =
      grid.cooperative ? Launch{cudaLaunchCooperativeKernel} : Launch{cudaLaunchKernel};
  check(launch(address_of(kernel), dim3(grid.blocks), dim3(grid.threads), arguments,
               grid.shared_bytes, grid.stream),
        "launching a kernel");
}

}  // namespace lockstep::kernels::cuda
