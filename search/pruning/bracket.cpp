#include "search/pruning/bracket.hpp"

#include <cmath>

namespace lockstep {
namespace {

constexpr int kTrialsPerChild = 4;  // So the worst quarter gives way to the best.
constexpr double kPbtStep = 0.1;

Bracket halving_bracket(const SearchSettings& settings, int entrants, int rounds) {
  Bracket bracket{entrants};
  for (int left = rounds - 1, alive = entrants; left >= 0; --left) {
    const double fraction = std::pow(settings.factor, -left);
    alive = left == 0 ? 0 : std::max(1, alive / settings.factor);
    bracket.rounds.push_back(
        {settings.prunes_over_events ? Stage{.events = fraction} : Stage{.steps = fraction},
         alive});
  }
  return bracket;
}

// Starts with the fewest trials that add up to `trials` with their children.
Bracket pbt_bracket(const SearchSettings& settings, int64_t entrants, int64_t trials) {
  const auto children_among = [](int64_t size) { return size / kTrialsPerChild; };
  while (entrants - 1 + (settings.rounds - 1) * children_among(entrants - 1) >= trials) --entrants;
  Bracket bracket{static_cast<int>(entrants)};
  int64_t remaining = trials - entrants;
  for (int round = 1; round < settings.rounds; ++round) {
    const auto newborn = static_cast<int>(std::min(children_among(entrants), remaining));
    remaining -= newborn;
    const Stage stage{.steps = static_cast<double>(round) / settings.rounds};
    bracket.rounds.push_back({stage, bracket.entrants - newborn, newborn});
  }
  bracket.rounds.emplace_back();
  return bracket;
}

}  // namespace

int Bracket::trials() const {
  int total = entrants;
  for (const Round& round : rounds) total += round.newborn;
  return total;
}

double Bracket::duration(double parallelism) const {
  double total = 0;
  Stage last{.steps = 0};
  int alive = entrants;
  for (const Round& round : rounds) {
    const double done = round.stage.restarts_after(last) ? 0 : last.reach();
    total += std::max(alive / parallelism, 1.0) * (round.stage.reach() - done);
    last = round.stage;
    alive = round.survivors + round.newborn;
  }
  return total;
}

Bracket plan_bracket(const SearchSettings& settings, int64_t generation, int64_t max_trials,
                     int64_t max_initial_trials) {
  int64_t entrants = settings.population;
  if (settings.pruning == Pruning::kBreeding) {
    return pbt_bracket(settings, std::min(entrants, max_initial_trials), max_trials);
  }
  int rounds = settings.pruning == Pruning::kNone ? 1 : settings.rounds;
  if (settings.pruning == Pruning::kHyperband) {
    // Each bracket costs about the same.
    const auto skipped = static_cast<int>(generation % settings.rounds);
    rounds -= skipped;
    entrants = static_cast<int64_t>(std::ceil(static_cast<double>(entrants * settings.rounds) /
                                              (rounds * std::pow(settings.factor, skipped))));
  }
  entrants = std::min({entrants, max_trials, max_initial_trials});
  return halving_bracket(settings, static_cast<int>(entrants), rounds);
}

std::vector<Proposal> breed(const Space& space, std::span<const Outcome> ranked, int count,
                            Random& random) {
  const size_t parents = std::max<size_t>(1, std::min<size_t>(count, ranked.size()));
  std::vector<Proposal> proposals;
  while (std::ssize(proposals) < count) {
    const Outcome& parent = ranked[random.below(parents)];
    proposals.push_back({space.adjust(parent.config, kPbtStep, random), parent.trial});
  }
  return proposals;
}

}  // namespace lockstep
