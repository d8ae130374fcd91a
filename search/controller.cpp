#include "search/controller.hpp"

namespace lockstep::search {
namespace {

class NoProposals final : public Controller {
 public:
  std::vector<Proposal> ask(int /*count*/) override { return {}; }
  void tell(std::span<const Outcome> /*generation*/) override {}
};

}  // namespace

const Method& merged_method() {
  const auto make = [](const Space&, const SearchSettings&) -> std::unique_ptr<Controller> {
    return std::make_unique<NoProposals>();
  };
  static const Method method{
      .name = "merged", .default_population = 1, .make = make, .is_exhaustive = true};
  return method;
}

const std::vector<Method>& methods() {
  static const std::vector<Method> all{
      {"random", 2048, make_random, "Independent draws from the space."},
      {"grid", 2048, make_grid, "Every combination, in order.", Pruning::kNone, {"points"}, true},
      {"hill_climb",
       64,
       make_hill_climb,
       "A random generation, then neighbours of the best trials in shrinking steps. It starts "
       "again on a plateau.",
       Pruning::kNone,
       {"restart_after"}},
      {"sobol", 2048, make_sobol, "Points that cover the space more evenly than random ones."},
      {"tpe",
       32,
       make_tpe,
       "A generation of Sobol's points, then configurations that are more like the best trials "
       "than like the others.",
       Pruning::kNone,
       {"random_fraction"}},
      {"halving", 243, make_random, "`random` with `pruning: halving`.", Pruning::kHalving},
      {"hyperband", 243, make_random, "`random` with `pruning: hyperband`.", Pruning::kHyperband},
      {"pbt", 64, make_sobol,
       "Population-based training: after each round, changed copies of the best quarter replace "
       "the worst.",
       Pruning::kPbt},
  };
  return all;
}

}  // namespace lockstep::search
