#include "kernels/cuda/device.hpp"

#include <map>
#include <mutex>

#include "kernels/common/metrics/kernels.hpp"
#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/quantiles.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {
namespace {

class CudaDevice final : public Device {
 public:
  using Device::Device;

  void clear(void* data, size_t bytes) override {
    check(cudaMemset(data, 0, bytes), "clearing GPU memory");
  }

  void upload(void* to, const void* from, size_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "copying to the GPU");
  }

  void download(void* to, const void* from, size_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost), "copying from the GPU");
  }

 protected:
  size_t spare_memory() const override {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "reading the free memory");
    return free / 8 * 7;  // The driver needs some for stacks and for the kernels' code.
  }

  DeviceMemory obtain(size_t bytes) override {
    DeviceMemory memory = allocate_on_gpu(bytes);
    clear(memory.get(), bytes);
    return memory;
  }
};

// The driver takes milliseconds to answer, so it is asked once for each GPU.
const cudaDeviceProp& properties_of_gpu(int index) {
  static std::mutex mutex;
  static std::map<int, cudaDeviceProp> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(index)) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "reading the GPU's limits");
    known.emplace(index, properties);
  }
  return known.at(index);
}

}  // namespace

const cudaDeviceProp& gpu_properties(const Device& device) {
  return properties_of_gpu(device.properties().index);
}

GpuQuery query_gpus() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return {0, "no NVIDIA driver is installed", has_gpu_device_file()};
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) return {0, cudaGetErrorString(status), status != cudaErrorNoDevice};
  return {count, count == 0 ? "no GPU was found" : ""};
}

std::unique_ptr<Device> make_cuda_device(int index, int threads) {
  check(cudaSetDevice(index), "opening the GPU");
  const cudaDeviceProp& gpu = properties_of_gpu(index);
  return std::make_unique<CudaDevice>(DeviceProperties{
      .name = std::string("cuda (") + gpu.name + ")",
      .is_gpu = true,
      .index = index,
      .host_threads = threads,
      // The kernel's own version counts: a build for older GPUs also runs on newer ones.
      .has_tensor_cores = attributes_of(records_kernel()).ptxVersion >= 80,
      .parallelism = static_cast<size_t>(gpu.multiProcessorCount),
      .wave_size = size_t{32} * gpu.multiProcessorCount});
}

void look_up(Device& /*device*/, const LookUpJob& job) {
  constexpr int kThreads = 256;
  launch_kernel(look_up_kernel(), {divide_up<size_t>(job.count, kThreads), kThreads}, job);
}

}  // namespace lockstep::kernels::cuda
