#include "search/pruning/bracket.hpp"

#include <cmath>

namespace lockstep::search {
namespace {

constexpr int kTrialsPerChild = 4;  // So the worst quarter gives way to the best.
constexpr double kPbtStep = 0.1;

Bracket halving_bracket(const SearchSettings& settings, int initial_trials, int rounds) {
  Bracket bracket{initial_trials};
  for (int left = rounds - 1, alive = initial_trials; left >= 0; --left) {
    const double fraction = std::pow(settings.factor, -left);
    alive = left == 0 ? 0 : std::max(1, alive / settings.factor);
    bracket.rounds.push_back({settings.prunes_over_events ? Fidelity{.event_fraction = fraction}
                                                          : Fidelity{.step_fraction = fraction},
                              alive});
  }
  return bracket;
}

// Starts with the fewest trials that add up to `trials` with their children.
Bracket pbt_bracket(const SearchSettings& settings, int64_t initial_trials, int64_t trials) {
  const auto children_among = [](int64_t size) { return size / kTrialsPerChild; };
  while (initial_trials - 1 + (settings.rounds - 1) * children_among(initial_trials - 1) >=
         trials) {
    --initial_trials;
  }
  Bracket bracket{static_cast<int>(initial_trials)};
  int64_t remaining = trials - initial_trials;
  for (int round = 1; round < settings.rounds; ++round) {
    const auto children = static_cast<int>(std::min(children_among(initial_trials), remaining));
    remaining -= children;
    const Fidelity fidelity{.step_fraction = static_cast<double>(round) / settings.rounds};
    bracket.rounds.push_back({fidelity, bracket.initial_trials - children, children});
  }
  bracket.rounds.emplace_back();
  return bracket;
}

}  // namespace

int Bracket::trials() const {
  int total = initial_trials;
  for (const Round& round : rounds) total += round.children;
  return total;
}

double Bracket::duration(double parallelism) const {
  double total = 0;
  Fidelity last{.step_fraction = 0};
  int alive = initial_trials;
  for (const Round& round : rounds) {
    const double done = round.fidelity.restarts_after(last) ? 0 : last.training_fraction();
    total += std::max(alive / parallelism, 1.0) * (round.fidelity.training_fraction() - done);
    last = round.fidelity;
    alive = round.survivors + round.children;
  }
  return total;
}

Bracket plan_bracket(const SearchSettings& settings, int64_t generation, int64_t max_trials,
                     int64_t max_initial_trials) {
  int64_t initial_trials = settings.population;
  if (settings.pruning == Pruning::kPbt) {
    return pbt_bracket(settings, std::min(initial_trials, max_initial_trials), max_trials);
  }
  int rounds = settings.pruning == Pruning::kNone ? 1 : settings.rounds;
  if (settings.pruning == Pruning::kHyperband) {
    // Each bracket costs about the same.
    const auto skipped = static_cast<int>(generation % settings.rounds);
    rounds -= skipped;
    initial_trials =
        static_cast<int64_t>(std::ceil(static_cast<double>(initial_trials * settings.rounds) /
                                       (rounds * std::pow(settings.factor, skipped))));
  }
  initial_trials = std::min({initial_trials, max_trials, max_initial_trials});
  return halving_bracket(settings, static_cast<int>(initial_trials), rounds);
}

std::vector<Proposal> propose_pbt_children(const Space& space, std::span<const Outcome> ranked,
                                           int count, Random& random) {
  const size_t parents = std::max<size_t>(1, std::min<size_t>(count, ranked.size()));
  std::vector<Proposal> proposals;
  while (std::ssize(proposals) < count) {
    const Outcome& parent = ranked[random.below(parents)];
    proposals.push_back({space.adjust(parent.config, kPbtStep, random), parent.trial});
  }
  return proposals;
}

}  // namespace lockstep::search
