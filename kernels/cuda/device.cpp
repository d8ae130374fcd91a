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
  CudaDevice(DeviceProperties properties, const cudaDeviceProp& gpu, double launch_seconds)
      : Device(std::move(properties)), gpu_(gpu), launch_seconds_(launch_seconds) {}

  const cudaDeviceProp& gpu() const { return gpu_; }
  double launch_seconds() const { return launch_seconds_; }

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

 private:
  cudaDeviceProp gpu_;
  double launch_seconds_;
};

int attribute_of(int index, cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, index), "reading the GPU's limits");
  return value;
}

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

// A Device of another class, such as one that wraps a GPU, sets no limits of its own.
const cudaDeviceProp& gpu_properties(const Device& device) {
  const auto* own = dynamic_cast<const CudaDevice*>(&device);
  return own != nullptr ? own->gpu() : properties_of_gpu(device.properties().index);
}

double launch_seconds(const Device& device) {
  const auto* own = dynamic_cast<const CudaDevice*>(&device);
  return own != nullptr ? own->launch_seconds() : 0;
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

GpuIdentity identify_gpu(int index) {
  const cudaDeviceProp& gpu = properties_of_gpu(index);
  return {gpu.name, {std::begin(gpu.uuid.bytes), std::end(gpu.uuid.bytes)}, gpu.totalGlobalMem};
}

std::unique_ptr<Device> make_cuda_device(int index, int threads, const GpuLimits& limits) {
  // A display's watchdog ends a launch after two seconds or more, and the screen waits meanwhile.
  constexpr double kSecondsUnderWatchdog = 0.1;
  check(cudaSetDevice(index), "opening the GPU");
  cudaDeviceProp gpu = properties_of_gpu(index);
  if (limits.shared_bytes > 0) {
    gpu.sharedMemPerMultiprocessor -= gpu.sharedMemPerBlockOptin - limits.shared_bytes;
    gpu.sharedMemPerBlockOptin = limits.shared_bytes;
  }
  double seconds = limits.launch_seconds;
  if (seconds == 0 && attribute_of(index, cudaDevAttrKernelExecTimeout) != 0) {
    seconds = kSecondsUnderWatchdog;
  }
  // The clock is in kHz, and the bus makes two transfers in a cycle.
  const double transfers = 2e3 * attribute_of(index, cudaDevAttrMemoryClockRate);
  DeviceProperties properties{
      .name = std::string("cuda (") + gpu.name + ")",
      .is_gpu = true,
      .index = index,
      .host_threads = threads,
      // The kernel's own version counts: a build for older GPUs also runs on newer ones.
      .has_tensor_cores = attributes_of(records_kernel()).ptxVersion >= 80,
      .bytes_per_second = transfers * gpu.memoryBusWidth / 8,
      .parallelism = static_cast<size_t>(gpu.multiProcessorCount),
      .wave_size = size_t{32} * gpu.multiProcessorCount};
  return std::make_unique<CudaDevice>(std::move(properties), gpu, seconds);
}

void look_up(Device& /*device*/, const LookUpJob& job) {
  constexpr int kThreads = 256;
  launch_kernel(look_up_kernel(), {divide_up<size_t>(job.count, kThreads), kThreads}, job);
}

}  // namespace lockstep::kernels::cuda
