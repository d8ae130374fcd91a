// A UnseenConfigs hands out the configurations of a space, none of them twice.
#pragma once

#include <unordered_set>

#include "search/controller.hpp"

namespace lockstep::search {

class UnseenConfigs {
 public:
  explicit UnseenConfigs(const Space& space) : space_(space), grid_(space) {}

  const Space& space() const { return space_; }

  // Marks a configuration as taken, and returns false if it already was.
  bool claim(const Config& config) { return seen_.insert(config.key()).second; }
  void claim_all(std::span<const Outcome> outcomes);

  // Both claim an unseen configuration, and return none if the space is exhausted.
  std::optional<Proposal> next_in_order();
  std::optional<Proposal> next_at_random(Random& random);

 private:
  Space space_;
  GridIterator grid_;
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

}  // namespace lockstep::search
