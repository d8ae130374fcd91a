#pragma once

#include "studies/file/data_section.hpp"

namespace lockstep {

// Row numbers, rising.
struct Split {
  std::vector<size_t> train, validation, test;
};

// Deals rows at random, each stratum on its own. `strata` gives each row's, from 0. As far as its
// rows go, a stratum has one in training, then in validation, then in test.
Split split_rows(std::span<const size_t> strata, const Shares& shares, uint64_t seed);

// One column at a time, so that the features are never held twice.
Events deal_events(Target target, Sample all, const Split& split);

}  // namespace lockstep
