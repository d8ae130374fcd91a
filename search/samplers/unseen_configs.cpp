#include "search/samplers/unseen_configs.hpp"

namespace lockstep::search {

void UnseenConfigs::claim_all(std::span<const Outcome> outcomes) {
  for (const Outcome& outcome : outcomes) claim(outcome.config);
}

std::optional<Proposal> UnseenConfigs::next_in_order() {
  while (std::optional<Config> config = grid_.next()) {
    if (claim(*config)) return Proposal{std::move(*config)};
  }
  return std::nullopt;
}

std::optional<Proposal> UnseenConfigs::next_at_random(Random& random) {
  constexpr int kDrawsBeforeEnumerating = 64;
  constexpr int kDrawsBeforeGivingUp = 10000;
  for (int draw = 1; draw <= kDrawsBeforeGivingUp; ++draw) {
    if (Config config = space_.sample(random); claim(config)) return Proposal{std::move(config)};
    // Little is left, so look for it in order.
    if (draw == kDrawsBeforeEnumerating && space_.size() != kContinuous) return next_in_order();
  }
  return std::nullopt;
}

}  // namespace lockstep::search
