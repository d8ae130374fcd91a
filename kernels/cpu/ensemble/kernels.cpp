// This file finds the losses of ensemble selection on the CPU's threads.
#include "kernels/common/ensemble/kernels.hpp"

#include "kernels/cpu/device.hpp"

namespace lockstep::kernels::cpu {
namespace {

class CpuSelectionKernels final : public SelectionKernels {
 public:
  CpuSelectionKernels(int threads, const SelectionStep& step) : threads_(threads), step_(step) {}

  std::vector<float> losses(float fraction) override {
    step_.fraction = fraction;
    const Routines& routines = *instruction_sets().front().routines;
    std::vector<float> found(static_cast<size_t>(step_.subsets) * step_.candidates);
#pragma omp parallel for num_threads(threads_)
    for (int candidate = 0; candidate < step_.candidates; ++candidate) {
      for (int subset = 0; subset < step_.subsets; ++subset) {
        row_of(found.data(), subset, step_.candidates)[candidate] =
            routines.ensemble_loss(step_, subset, candidate);
      }
    }
    return found;
  }

 private:
  int threads_;
  SelectionStep step_;
};

}  // namespace

std::unique_ptr<SelectionKernels> make_selection_kernels(Device& device,
                                                         const SelectionStep& step) {
  return std::make_unique<CpuSelectionKernels>(device.properties().host_threads, step);
}

}  // namespace lockstep::kernels::cpu
