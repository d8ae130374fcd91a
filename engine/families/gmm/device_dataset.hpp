// A study's events on a device, standardised, with what all of its mixtures share.
#pragma once

#include "engine/families/gmm/starts.hpp"
#include "engine/family.hpp"

namespace lockstep::gmm {

kernels::MixtureShape shape_of(const Config& config, size_t dimensions);

struct PackedEvents {
  kernels::DeviceMemory memory;
  kernels::MixtureEvents view{};
  double weight = 0;  // as it is stored
};

// Whether a row of weight 3 is that row three times. If not, only the weights' ratios matter.
bool weights_are_counts(std::span<const double> weights, const TrainerOptions& options);

class Workshop {
 public:
  Workshop(Events events, kernels::Device& device, const TrainerOptions& options);

  kernels::Device& device() const { return device_; }
  const Names& columns() const { return columns_; }
  std::span<const Scaling> scalings() const { return scalings_; }
  const PackedEvents& train() const { return train_; }
  const PackedEvents& validation() const { return validation_; }
  // What the training events count as, in BIC and AIC.
  double worth() const { return worth_; }
  // What turns a standardised log density into the data's own.
  double log_density_shift() const;

  // Why it cannot be fitted, or empty.
  std::string fault_of(const Config& config) const;
  Mixture start_of(const Candidate& candidate, int restart) const;

 private:
  PackedEvents upload(const Sample& sample, bool gives_seeds);

  kernels::Device& device_;
  uint64_t seed_;
  Names columns_;
  std::vector<Scaling> scalings_;
  double worth_ = 0;
  std::unique_ptr<SeedPool> seeds_;
  PackedEvents train_, validation_;
};

}  // namespace lockstep::gmm
