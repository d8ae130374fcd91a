// Hands out configurations of a space, none of them twice.
#pragma once

#include <unordered_set>

#include "search/controller.hpp"

namespace lockstep {

class Sampler {
 public:
  explicit Sampler(const Space& space) : space_(space), walk_(space) {}

  const Space& space() const { return space_; }

  // Takes a configuration, unless it was taken before.
  bool claim(const Config& config) { return seen_.insert(config.key()).second; }
  void claim_all(std::span<const Outcome> outcomes);

  // Both take an unseen configuration, and give none if the space is exhausted.
  std::optional<Config> next_in_order();
  std::optional<Config> next_at_random(Random& random);

 private:
  Space space_;
  Walk walk_;
  std::unordered_set<std::string> seen_;
};

// Calls `propose` until the population is full or it gives nothing.
template <class Propose>
std::vector<Proposal> fill_population(int population, Propose propose) {
  std::vector<Proposal> proposals;
  while (std::ssize(proposals) < population) {
    std::optional<Proposal> proposal = propose();
    if (!proposal) break;
    proposals.push_back(std::move(*proposal));
  }
  return proposals;
}

std::optional<Proposal> without_parent(std::optional<Config> config);

}  // namespace lockstep
