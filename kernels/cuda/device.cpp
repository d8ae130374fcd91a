#include "kernels/cuda/device.hpp"

#include "kernels/common/likelihood/kernels.hpp"
#include "kernels/cuda/bnn/kernels.hpp"
#include "kernels/cuda/likelihood/kernels.hpp"
#include "kernels/cuda/likelihood/launch.hpp"
#include "kernels/cuda/mlp/event_streamer.hpp"
#include "kernels/cuda/mlp/kernels.hpp"
#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels {
namespace {

class CudaDevice final : public Device {
 public:
  CudaDevice(int index, int threads) : threads_(threads) {
    check(cudaSetDevice(index), "opening the GPU");
    check(cudaGetDeviceProperties(&properties_, index), "reading the GPU's limits");
    // The kernel's own version counts: a build for older GPUs also runs on newer ones.
    tensor_cores_ = attributes_of(records_kernel()).ptxVersion >= 80;
  }

  std::string name() const override { return std::string("cuda (") + properties_.name + ")"; }
  bool has_tensor_cores() const override { return tensor_cores_; }
  size_t parallelism() const override { return properties_.multiProcessorCount; }
  size_t wave_size() const override { return 32 * parallelism(); }

  void clear(void* data, size_t bytes) override {
    check(cudaMemset(data, 0, bytes), "clearing GPU memory");
  }

  void upload(void* to, const void* from, size_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "copying to the GPU");
  }

  void download(void* to, const void* from, size_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost), "copying from the GPU");
  }

  // Events may take half of the memory, which leaves the networks room to keep the GPU busy.
  bool should_stream(const MlpProblem& problem) const override {
    const size_t events = static_cast<size_t>(problem.train.count) + problem.validation.count;
    return events > 2 * kFewestInAWindow && events * bytes_per_event(problem) > free_memory() / 2;
  }

  std::unique_ptr<MlpKernels> mlp_kernels(const MlpProblem& problem) override {
    return make_cuda_mlp_kernels(*this, properties_, problem, threads_);
  }

  void train_mlps(std::span<const MlpShare> shares, const StopSignal& stop) override {
    train_cuda_mlps(shares, stop);
  }

  std::unique_ptr<BnnKernels> bnn_kernels(const BnnEvents& events, bool mixed_precision) override {
    return make_cuda_bnn_kernels(*this, properties_, events, mixed_precision);
  }

  std::unique_ptr<FitKernels> fit_kernels(const Formula& formula) override {
    return make_cuda_fit_kernels(*this, properties_, formula);
  }

  void fit_mixtures(std::span<const MixtureJob> jobs, const StopSignal& stop) override {
    fit_cuda_mixtures(*this, properties_, jobs, stop);
  }

  void look_up(const LookUpJob& job) override {
    constexpr int kThreads = 256;
    launch_kernel(look_up_kernel(), {divide_up<size_t>(job.count, kThreads), kThreads}, job);
  }

 protected:
  size_t spare_memory() const override {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "reading the free memory");
    return free / 8 * 7;  // the driver needs some for stacks and for the kernels' code
  }

  DeviceMemory obtain(size_t bytes) override {
    DeviceMemory memory = allocate_on_gpu(bytes);
    clear(memory.get(), bytes);
    return memory;
  }

 private:
  cudaDeviceProp properties_{};
  int threads_;
  bool tensor_cores_ = false;
};

}  // namespace

GpuSurvey survey_gpus() {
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
  return std::make_unique<CudaDevice>(index, threads);
}

}  // namespace lockstep::kernels
