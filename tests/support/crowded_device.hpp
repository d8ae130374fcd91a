#pragma once

#include "kernels/common/bnn/kernels.hpp"
#include "kernels/common/gmm/job.hpp"
#include "kernels/common/likelihood/kernels.hpp"
#include "kernels/common/mlp/kernels.hpp"

namespace lockstep::test {

// A device of which other programs have left only so many bytes.
class CrowdedDevice final : public kernels::Device {
 public:
  CrowdedDevice(Device& real, size_t bytes) : real_(real), bytes_(bytes) {}

  std::string name() const override { return real_.name(); }
  bool has_tensor_cores() const override { return real_.has_tensor_cores(); }
  size_t parallelism() const override { return real_.parallelism(); }
  size_t wave_size() const override { return real_.wave_size(); }

  void clear(void* data, size_t bytes) override { real_.clear(data, bytes); }
  void upload(void* to, const void* from, size_t bytes) override { real_.upload(to, from, bytes); }
  void download(void* to, const void* from, size_t bytes) override {
    real_.download(to, from, bytes);
  }

  std::unique_ptr<kernels::MlpKernels> mlp_kernels(const kernels::MlpProblem& problem) override {
    return real_.mlp_kernels(problem);
  }
  void train_mlps(std::span<const kernels::MlpShare> shares,
                  const kernels::StopSignal& stop) override {
    real_.train_mlps(shares, stop);
  }
  std::unique_ptr<kernels::BnnKernels> bnn_kernels(const kernels::BnnEvents& events,
                                                   bool mixed_precision) override {
    return real_.bnn_kernels(events, mixed_precision);
  }
  std::unique_ptr<kernels::FitKernels> fit_kernels(const kernels::Formula& formula) override {
    return real_.fit_kernels(formula);
  }
  void fit_mixtures(std::span<const kernels::MixtureJob> jobs,
                    const kernels::StopSignal& stop) override {
    real_.fit_mixtures(jobs, stop);
  }
  void look_up(const kernels::LookUpJob& job) override { real_.look_up(job); }

 protected:
  size_t spare_memory() const override { return bytes_ - used_memory(); }

  kernels::DeviceMemory obtain(size_t bytes) override {
    if (bytes > spare_memory()) throw std::runtime_error("out of memory");
    return real_.allocate(bytes);
  }

 private:
  Device& real_;
  size_t bytes_;
};

}  // namespace lockstep::test
