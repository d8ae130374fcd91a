// This file keeps the candidates of an ensemble selection on a GPU.
#include "kernels/common/ensemble/kernels.hpp"

#include <utility>

#include "kernels/cuda/ensemble/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {
namespace {

class CudaSelectionKernels final : public SelectionKernels {
 public:
  static size_t bytes_for(const SelectionStep& step) {
    const size_t subsets = step.subsets;
    return ((step.candidates + 2 * subsets + 1) * step.count + subsets * step.candidates) *
           sizeof(float);
  }

  CudaSelectionKernels(Device& device, const SelectionStep& step)
      : device_(device),
        host_sums_(step.sums),
        memory_(device.allocate(bytes_for(step))),
        launch_{step} {
    auto* next = reinterpret_cast<float*>(memory_.get());
    const auto upload = [&](const float* from, size_t rows) {
      device.upload(next, from, rows * step.count * sizeof(float));
      return std::exchange(next, next + rows * step.count);
    };
    launch_.step.values = upload(step.values, step.candidates);
    launch_.step.factors = upload(step.factors, step.subsets);
    launch_.step.targets = upload(step.targets, 1);
    launch_.step.sums = sums_ = upload(step.sums, step.subsets);
    launch_.losses = next;
  }

  std::vector<float> losses(float fraction) override {
    constexpr int kThreads = 256;
    launch_.step.fraction = fraction;
    const size_t subsets = launch_.step.subsets;
    device_.upload(sums_, host_sums_, subsets * launch_.step.count * sizeof(float));
    std::vector<float> found(subsets * launch_.step.candidates);
    launch_kernel(selection_kernel(), {found.size(), kThreads}, launch_);
    device_.download(found.data(), launch_.losses, found.size() * sizeof(float));
    return found;
  }

 private:
  Device& device_;
  const float* host_sums_;
  DeviceMemory memory_;
  SelectionLaunch launch_;
  float* sums_ = nullptr;
};

}  // namespace

std::unique_ptr<SelectionKernels> make_selection_kernels(Device& device,
                                                         const SelectionStep& step) {
  if (CudaSelectionKernels::bytes_for(step) > device.free_memory()) {
    return cpu::make_selection_kernels(device, step);
  }
  return std::make_unique<CudaSelectionKernels>(device, step);
}

}  // namespace lockstep::kernels::cuda
