// A DeviceDataset holds the events on a device and the warm-ups, which all trials share.
#pragma once

#include <map>

#include "engine/families/bnn/starts.hpp"
#include "engine/hmc/warmup.hpp"
#include "kernels/common/bnn/kernels.hpp"

namespace lockstep::engine::bnn {

// A ChainSpec is a candidate in the form that the sampler takes.
struct ChainSpec {
  hmc::Settings sampler;
  search::Layers widths;
  bool is_final;
  std::string error;  // If this is not empty, there is no posterior.
  kernels::BnnPosterior posterior{};

  hmc::SamplingPlan plan() const {
    return {is_final ? sampler.warmup : 0, sampler.draws, sampler.keep};
  }
};

class DeviceDataset {
 public:
  static constexpr size_t kProbes = 16;

  DeviceDataset(Events events, kernels::Device& device, const TrainerOptions& options);
  DeviceDataset(const DeviceDataset&) = delete;
  DeviceDataset& operator=(const DeviceDataset&) = delete;

  kernels::Device& device() const { return device_; }
  kernels::BnnKernels& kernels() const { return *kernels_; }
  hmc::SegmentRunner& runner() { return runner_; }
  bool mixed_precision() const { return mixed_precision_; }
  const Encoding& encoding() const { return encoding_; }
  const Sample& validation() const { return validation_; }

  ChainSpec spec_of(const Candidate& candidate, bool is_final = false) const;
  // The final fit has a key of its own.
  kernels::Key key_of(const Candidate& candidate, bool is_final) const;
  // The warm-up may be in use by others, and under way or over.
  std::shared_ptr<hmc::Warmup> warmup_for(const Candidate& candidate, const ChainSpec& spec);
  // The probes are the predictions at evenly spaced training events. Each takes the next output.
  hmc::ProbeSet probes_for(const kernels::BnnShape& shape) const;

 private:
  void upload(Sample train);

  kernels::Device& device_;
  uint64_t seed_;
  search::Config settings_;
  bool mixed_precision_;
  Encoding encoding_;
  Sample validation_;
  kernels::BnnEvents probe_layout_{};
  std::vector<float> probe_chunk_;
  std::optional<MlpStarts> mlp_starts_;
  kernels::DeviceMemory chunks_, units_;
  std::unique_ptr<kernels::BnnKernels> kernels_;
  hmc::SegmentRunner runner_;
  std::map<std::string, std::shared_ptr<hmc::Warmup>> warmups_;
};

}  // namespace lockstep::engine::bnn
