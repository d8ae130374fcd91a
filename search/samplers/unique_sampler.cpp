#include "search/samplers/unique_sampler.hpp"

namespace lockstep {

void UniqueSampler::claim_all(std::span<const Outcome> outcomes) {
  for (const Outcome& outcome : outcomes) claim(outcome.config);
}

std::optional<Config> UniqueSampler::next_in_order() {
  std::optional<Config> config = grid_.next();
  while (config && !claim(*config)) config = grid_.next();
  return config;
}

std::optional<Config> UniqueSampler::next_at_random(Random& random) {
  constexpr int kDrawsBeforeEnumerating = 64;
  constexpr int kDrawsBeforeGivingUp = 10000;
  for (int draw = 1; draw <= kDrawsBeforeGivingUp; ++draw) {
    if (Config config = space_.sample(random); claim(config)) return config;
    // Little is left, so look for it in order.
    if (draw == kDrawsBeforeEnumerating && space_.size() != kContinuous) return next_in_order();
  }
  return std::nullopt;
}

std::optional<Proposal> without_parent(std::optional<Config> config) {
  if (!config) return std::nullopt;
  return Proposal{std::move(*config), std::nullopt};
}

}  // namespace lockstep
