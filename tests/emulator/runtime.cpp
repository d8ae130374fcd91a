// The CUDA runtime's functions, for one emulated GPU with the limits of an H100's multiprocessor.
// A launch has ended when its call returns.
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "kernels/cuda/launch.hpp"
#include "tests/emulator/block.hpp"

namespace {

using lockstep::kernels::MlpKernel;
using lockstep::kernels::MlpLaunch;

constexpr size_t kMemory = size_t{4} << 30;
constexpr size_t kPlainSharedBytes = size_t{48} << 10;
constexpr size_t kStaticSharedBytes = size_t{1} << 10;

size_t& shared_limit(const void* kernel) {
  static std::map<const void*, size_t> limits;
  return limits.try_emplace(kernel, kPlainSharedBytes - kStaticSharedBytes).first->second;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's are in another style
cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {.name = "emulated"};
  properties->multiProcessorCount = 1;
  properties->regsPerMultiprocessor = 65536;
  properties->sharedMemPerMultiprocessor = size_t{228} << 10;
  properties->sharedMemPerBlockOptin = size_t{227} << 10;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int /*device*/) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "the emulator refused"; }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = kMemory;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** data, size_t bytes) {
  if (posix_memalign(data, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  return cudaMemset(*data, 0xFF, bytes);
}

cudaError_t cudaFree(void* data) {
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** data, size_t bytes, unsigned /*flags*/) {
  return cudaMalloc(data, bytes);
}

cudaError_t cudaFreeHost(void* data) { return cudaFree(data); }

cudaError_t cudaMemset(void* data, int value, size_t bytes) {
  std::memset(data, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* /*stream*/) { return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  attributes->ptxVersion = LOCKSTEP_EMULATED_ARCH / 10;
  attributes->sharedSizeBytes = kStaticSharedBytes;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) shared_limit(kernel) = value;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t /*stream*/) {
  if (grid.x == 0 || shared_bytes > shared_limit(kernel)) return cudaErrorInvalidValue;
  const auto function = reinterpret_cast<MlpKernel>(const_cast<void*>(kernel));
  for (unsigned b = 0; b < grid.x; ++b) {
    lockstep::emulator::run_block({{0}, {b}, {block.x}, {grid.x}}, shared_bytes,
                                  [&] { function(*static_cast<const MlpLaunch*>(arguments[0])); });
  }
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
