// A DeviceDataset holds a study's standardised events on a device, for all of its mixtures.
#pragma once

#include "engine/families/gmm/mixture.hpp"
#include "engine/family.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::engine::gmm {

// The first means are picked from these standardised events, thinned by weight if there are many.
class SeedPool {
 public:
  // `columns` is [dimension][stride].
  SeedPool(std::span<const float> columns, size_t dimensions, size_t stride,
           std::span<const double> weights);

  // Each mean is another event, picked by its weight and, under k-means++, by its squared distance
  // from the nearest mean. The mixture is empty if there are too few different events.
  Mixture start(size_t components, bool is_kmeans_pp, kernels::RandomSequence random) const;

 private:
  std::vector<std::vector<float>> columns_;
  std::vector<double> weights_;
};

kernels::GmmShape shape_of(const search::Config& config, size_t dimensions);

struct PackedEvents {
  kernels::DeviceMemory memory;
  kernels::GmmEvents view{};
  double weight = 0;  // It is the sum of the weights as they are stored.
};

// Returns whether a row of weight 3 is that row three times. If not, only ratios of weights matter.
bool weights_are_counts(std::span<const double> weights, const TrainerOptions& options);

class DeviceDataset {
 public:
  DeviceDataset(Events events, kernels::Device& device, const TrainerOptions& options);

  kernels::Device& device() const { return device_; }
  const Names& columns() const { return columns_; }
  std::span<const Scaling> scalings() const { return scalings_; }
  const PackedEvents& train() const { return train_; }
  const PackedEvents& validation() const { return validation_; }
  // The training events count as so many in BIC and AIC.
  double effective_count() const { return effective_count_; }
  // Adding this turns a standardised log density into one in the data's units.
  double log_density_shift() const;

  // Returns why the configuration cannot be fitted, or an empty string.
  std::string config_error(const search::Config& config) const;
  Mixture start_of(const Candidate& candidate, int restart) const;

 private:
  PackedEvents upload(const Sample& sample, bool gives_seeds);

  kernels::Device& device_;
  uint64_t seed_;
  Names columns_;
  std::vector<Scaling> scalings_;
  double effective_count_ = 0;
  std::unique_ptr<SeedPool> seeds_;
  PackedEvents train_, validation_;
};

}  // namespace lockstep::engine::gmm
