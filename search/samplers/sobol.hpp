// Sobol's low-discrepancy points in a space, under a random digital shift that the seed decides.
#pragma once

#include "search/samplers/unique_sampler.hpp"

namespace lockstep {

class SobolPoints {
 public:
  SobolPoints(const Space& space, uint64_t seed);

  // The configuration at this point of the sequence or, if that is taken, one at random.
  std::optional<Proposal> propose(uint32_t index, Sampler& sampler) const;

 private:
  std::vector<double> point(uint32_t index) const;

  uint64_t seed_;
  std::vector<uint32_t> shifts_;                   // of each axis
  std::vector<std::vector<uint32_t>> directions_;  // [bit of the index][axis]
};

}  // namespace lockstep
