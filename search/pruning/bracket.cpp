#include "search/pruning/bracket.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep {
namespace {

constexpr int kPlacesPerChild = 4;  // so the worst quarter gives way to the best
constexpr double kBreedingStep = 0.1;

Bracket halving_bracket(const SearchSettings& settings, int entrants, int rounds) {
  Bracket bracket{entrants};
  for (int left = rounds - 1, alive = entrants; left >= 0; --left) {
    const double share = std::pow(settings.factor, -left);
    alive = left == 0 ? 0 : std::max(1, alive / settings.factor);
    bracket.rounds.push_back(
        {settings.prunes_over_events ? Stage{.events = share} : Stage{.steps = share}, alive});
  }
  return bracket;
}

// The fewest entrants that reach `trials` with their children, and no more children than that.
Bracket breeding_bracket(const SearchSettings& settings, int64_t entrants, int64_t trials) {
  const auto litter = [](int64_t places) { return places / kPlacesPerChild; };
  while (entrants - 1 + (settings.rounds - 1) * litter(entrants - 1) >= trials) --entrants;
  Bracket bracket{static_cast<int>(entrants)};
  int64_t room = trials - entrants;
  for (int round = 1; round < settings.rounds; ++round) {
    const auto newborn = static_cast<int>(std::min(litter(entrants), room));
    room -= newborn;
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

double Bracket::duration(double side_by_side) const {
  double total = 0;
  Stage last{.steps = 0};
  int alive = entrants;
  for (const Round& round : rounds) {
    const double done = round.stage.restarts_after(last) ? 0 : last.reach();
    total += std::max(alive / side_by_side, 1.0) * (round.stage.reach() - done);
    last = round.stage;
    alive = round.survivors + round.newborn;
  }
  return total;
}

Bracket plan_bracket(const SearchSettings& settings, int64_t generation, int64_t most_trials,
                     int64_t most_entrants) {
  int64_t entrants = settings.population;
  if (settings.pruning == Pruning::kBreeding) {
    return breeding_bracket(settings, std::min(entrants, most_entrants), most_trials);
  }
  int rounds = settings.pruning == Pruning::kNone ? 1 : settings.rounds;
  if (settings.pruning == Pruning::kHyperband) {
    // Each bracket costs about the same.
    const auto skipped = static_cast<int>(generation % settings.rounds);
    rounds -= skipped;
    entrants = static_cast<int64_t>(std::ceil(static_cast<double>(entrants * settings.rounds) /
                                              (rounds * std::pow(settings.factor, skipped))));
  }
  entrants = std::min({entrants, most_trials, most_entrants});
  return halving_bracket(settings, static_cast<int>(entrants), rounds);
}

std::vector<Proposal> breed(const Space& space, std::span<const Outcome> ranked, int children,
                            Random& random) {
  const size_t parents = std::max<size_t>(1, std::min<size_t>(children, ranked.size()));
  std::vector<Proposal> born;
  while (std::ssize(born) < children) {
    const Outcome& parent = ranked[random.below(parents)];
    born.push_back({space.adjust(parent.config, kBreedingStep, random), parent.trial});
  }
  return born;
}

}  // namespace lockstep
