// These tests check the rounds of a generation, and the order in which its trials survive them.
#include "search/pruning/bracket.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace lockstep::search {
namespace {

using testing::ElementsAre;

// Returns each round as TRIALSxUNITS, where a whole training has `units`.
std::string rounds_of(const Bracket& bracket, int units) {
  Names rounds;
  int alive = bracket.initial_trials;
  for (const Round& round : bracket.rounds) {
    rounds.push_back(
        fmt::format("{}x{}", alive, std::lround(round.fidelity.training_fraction() * units)));
    alive = round.survivors + round.children;
  }
  return join(rounds);
}

std::vector<int64_t> numbers_in(const std::vector<Outcome>& outcomes) {
  std::vector<int64_t> numbers(outcomes.size());
  std::ranges::transform(outcomes, numbers.begin(), &Outcome::trial);
  return numbers;
}

TEST(Brackets, HalvingKeepsAThirdForThreeTimesAsLong) {
  const SearchSettings settings{.population = 27, .pruning = Pruning::kHalving};
  EXPECT_EQ(rounds_of(plan_bracket(settings, 0), 9), "27x1, 9x3, 3x9");
  EXPECT_EQ(rounds_of(plan_bracket(settings, 0, 5), 9), "5x1, 1x3, 1x9");
  EXPECT_NEAR(plan_bracket(settings, 0).duration(1), 3 + 2 + 2, 1e-9);
  EXPECT_NEAR(plan_bracket(settings, 0).duration(100), 1, 1e-9);
}

// Bracket s of R = 81 starts with ceil(5 / (s + 1) * 3^s) trials (Li et al., 2018, algorithm 1).
TEST(Brackets, HyperbandTakesTurnsAtItsBrackets) {
  const SearchSettings settings{.population = 81, .pruning = Pruning::kHyperband, .rounds = 5};
  Names brackets;
  for (int g = 0; g < 6; ++g) brackets.push_back(rounds_of(plan_bracket(settings, g), 81));
  EXPECT_THAT(brackets, ElementsAre("81x1, 27x3, 9x9, 3x27, 1x81", "34x3, 11x9, 3x27, 1x81",
                                    "15x9, 5x27, 1x81", "8x27, 2x81", "5x81", brackets[0]));
}

TEST(Brackets, PbtKeepsItsSizeAndMeetsAnyBudgetExactly) {
  const SearchSettings settings{.population = 8, .pruning = Pruning::kPbt, .rounds = 4};
  EXPECT_EQ(rounds_of(plan_bracket(settings, 0), 4), "8x1, 8x2, 8x3, 8x4");
  for (int budget = 1; budget < 20; ++budget) {
    EXPECT_EQ(plan_bracket(settings, 0, budget).trials(), std::min(budget, 8 + 3 * 2));
  }
}

TEST(Outcomes, FailedAndPrunedTrialsGoLast) {
  std::vector<Outcome> outcomes{{0},
                                {.trial = 1, .oriented_score = 9, .training_fraction = 0.1},
                                {2, {}, 1},
                                {3, {}, 2},
                                {4, {}, 1}};
  sort_best_first(outcomes);
  EXPECT_THAT(numbers_in(outcomes), ElementsAre(3, 2, 4, 1, 0));
}

TEST(Outcomes, SeveralObjectivesSortByFrontAndThenByCrowdingDistance) {
  std::vector<Outcome> outcomes{{0, {}, 1, {1}}, {1, {}, 9, {0}},  {2, {}, 8, {1}},
                                {3, {}, 5, {5}}, {4, {}, 0, {10}}, {5, {}, 5, {4}}};
  EXPECT_THAT(numbers_in(pareto_front(outcomes)), ElementsAre(1, 2, 3, 4));
  sort_best_first(outcomes);
  EXPECT_THAT(numbers_in(outcomes), ElementsAre(1, 4, 3, 2, 5, 0));
}

}  // namespace
}  // namespace lockstep::search
