// Where expectation maximisation starts.
#pragma once

#include "engine/families/gmm/mixture.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::gmm {

// The standardised events that means are picked from: all, or of many, some at even steps of
// weight.
class SeedPool {
 public:
  // `columns` is [dimension][stride].
  SeedPool(std::span<const float> columns, size_t dimensions, size_t stride,
           std::span<const double> weights);

  // Each mean is another event, picked by its weight, and if it `spreads`, by its squared distance
  // from the nearest so far (k-means++). Empty if there are too few different events.
  Mixture start(size_t components, bool spreads, kernels::RandomSequence random) const;

 private:
  std::vector<std::vector<float>> columns_;
  std::vector<double> weights_;
};

}  // namespace lockstep::gmm
