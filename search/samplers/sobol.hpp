// Sobol's low-discrepancy points cover a space, under a random digital shift that the seed decides.
#pragma once

#include "search/samplers/unseen_configs.hpp"

namespace lockstep::search {

class SobolPoints {
 public:
  SobolPoints(const Space& space, uint64_t seed);

  // Returns the configuration at this point of the sequence or, if that is taken, a random one.
  std::optional<Proposal> propose(uint32_t index, UnseenConfigs& sampler) const;

 private:
  std::vector<double> point(uint32_t index) const;

  uint64_t seed_;
  std::vector<uint32_t> shifts_;                   // [axis]
  std::vector<std::vector<uint32_t>> directions_;  // [bit of the index][axis]
};

}  // namespace lockstep::search
