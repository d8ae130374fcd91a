#include "kernels/cuda/cuda.hpp"

#include "kernels/cuda/launch.hpp"
#include "kernels/cuda/mlp_kernels.hpp"
#include "kernels/cuda/runtime.hpp"

namespace lockstep::kernels {
namespace {

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) {
    check(cudaSetDevice(index), "opening the GPU");
    check(cudaGetDeviceProperties(&properties_, index), "reading the GPU's limits");
    // The kernel's own version counts: a build for older GPUs also runs on newer ones.
    tensor_cores_ = attributes_of(tile_training_kernel()).ptxVersion >= 80;
  }

  std::string name() const override { return std::string("cuda (") + properties_.name + ")"; }
  bool has_tensor_cores() const override { return tensor_cores_; }
  size_t parallelism() const override { return properties_.multiProcessorCount; }
  size_t wave_size() const override { return 32 * parallelism(); }

  size_t spare_memory() const override {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "reading the free memory");
    return free / 8 * 7;  // the driver needs some for stacks and for the kernels' code
  }

  DeviceMemory obtain(size_t bytes) override {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes), "allocating GPU memory");
    DeviceMemory memory(static_cast<std::byte*>(data), [](std::byte* block) { cudaFree(block); });
    clear(data, bytes);
    return memory;
  }

  void clear(void* data, size_t bytes) override {
    check(cudaMemset(data, 0, bytes), "clearing GPU memory");
  }

  void upload(void* to, const void* from, size_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "copying to the GPU");
  }

  void download(void* to, const void* from, size_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost), "copying from the GPU");
  }

  std::unique_ptr<MlpKernels> mlp_kernels(const MlpProblem& problem) override {
    return make_cuda_mlp_kernels(*this, properties_, problem);
  }

 private:
  cudaDeviceProp properties_{};
  bool tensor_cores_ = false;
};

}  // namespace

GpuSurvey survey_gpus() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return {0, "no NVIDIA driver is installed"};
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) return {0, cudaGetErrorString(status)};
  return {count, count == 0 ? "no GPU was found" : ""};
}

std::unique_ptr<Device> make_cuda_device(int index) { return std::make_unique<CudaDevice>(index); }

}  // namespace lockstep::kernels
