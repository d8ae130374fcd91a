// This file packs MLP candidates into shared device arrays.
#pragma once

#include "engine/families/mlp/device_dataset.hpp"

namespace lockstep::engine::mlp {

struct Footprint {
  size_t bytes = 0;
  size_t curve_bytes = 0;  // They are included in `bytes`.
};

// Returns the most device memory that a candidate takes in a population.
Footprint footprint(const DeviceDataset& dataset, const search::Config& config);
KernelChoice choose_kernel(const DeviceDataset& dataset, const search::Config& config);

// These are as in TrainerOptions.
struct PopulationOptions {
  uint64_t seed;
  bool reports_held_out, reports_predictions;
};

// There is a dataset for each candidate.
std::unique_ptr<Population> make_population(CachingAllocator& allocator,
                                            const PopulationOptions& options,
                                            std::span<const Candidate> candidates,
                                            std::span<const DatasetPointer> datasets);

}  // namespace lockstep::engine::mlp
