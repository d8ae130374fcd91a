// The benchmark's populations. Each configuration names only what differs from the defaults.
#pragma once

#include "search/space/config.hpp"

namespace lockstep::bench {

// How a population is trained. Its learning rates are constant, and spaced evenly in the logarithm.
struct Training {
  std::string activation = "tanh";
  std::string optimizer = "adam";
  int batch_size = 64;
  double lowest_rate = 1e-4;
  double highest_rate = 1e-2;
};

std::vector<Config> trained_alike(const std::vector<Layers>& shapes, const Training& training);

// 1 to 3 hidden layers of 8 to 128 units.
std::vector<Layers> mixed_shapes(size_t count);

// The mixed shapes as a search would train them: with every activation, both optimisers, batches of
// 16 to 1,024, and momentum, weight decay and dropout on some.
std::vector<Config> searched_networks(size_t count, uint32_t seed);

}  // namespace lockstep::bench
