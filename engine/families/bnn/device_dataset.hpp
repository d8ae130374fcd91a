// A DeviceDataset holds the events on a device under one encoding, and its trials' warm-ups.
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
  bool continues;     // If set, its chains go on from the best trial's.
  std::string error;  // If this is not empty, there is no posterior.
  kernels::BnnPosterior posterior{};

  hmc::SamplingPlan plan() const {
    return {continues ? sampler.warmup : 0, sampler.draws, sampler.keep};
  }
};

class DeviceDataset {
 public:
  static constexpr size_t kProbes = 16;

  // The encoding is that of options.first.
  DeviceDataset(Events events, kernels::Device& device, const TrainerOptions& options);
  DeviceDataset(const DeviceDataset&) = delete;
  DeviceDataset& operator=(const DeviceDataset&) = delete;

  kernels::BnnKernels& kernels() const { return *kernels_; }
  const Encoding& encoding() const { return encoding_; }
  const Sample& validation() const { return validation_; }
  // Returns a few hundred rows of the validation events, or else of the training events.
  const Table& typical_rows() const { return typical_rows_; }

  ChainSpec spec_of(const Candidate& candidate, bool is_final = false) const;
  // The final fit has a key of its own.
  kernels::Key key_of(const Candidate& candidate, bool is_final) const;
  // Returns one for each. A warm-up may be in use by others, and under way or over.
  std::vector<std::shared_ptr<hmc::Warmup>> warmups_for(
      std::span<const std::pair<const Candidate*, ChainSpec>> trials);
  // The probes are the predictions at evenly spaced training events. Each takes the next output.
  hmc::ProbeSet probes_for(const kernels::BnnShape& shape) const;

 private:
  void upload(Sample train);

  kernels::Device& device_;
  uint64_t seed_;
  search::Config settings_;
  Edition edition_;
  hmc::Efficiency efficiency_;
  bool mixed_precision_;
  Encoding encoding_;
  double rounding_;
  Sample validation_;
  Table typical_rows_;
  kernels::BnnEvents probe_layout_{};
  std::vector<float> probe_chunk_;
  std::optional<MlpStarts> mlp_starts_;
  kernels::DeviceMemory chunks_, units_;
  std::unique_ptr<kernels::BnnKernels> kernels_;
  std::map<std::string, std::shared_ptr<hmc::Warmup>> warmups_;
};

}  // namespace lockstep::engine::bnn
