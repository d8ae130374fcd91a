#include "search/controller.hpp"

namespace lockstep {

const std::vector<Method>& methods() {
  static const std::vector<Method> all{
      {"random", 2048, false, {}, "Independent draws from the space.", make_random},
      {"grid", 2048, true, {"points"}, "Every combination, in order.", make_grid},
      {"hill_climb",
       64,
       false,
       {"restart_after"},
       "A random generation, then neighbours of the best trials in shrinking steps. It starts "
       "again on a plateau.",
       make_hill_climb},
      {"sobol",
       2048,
       false,
       {},
       "Points that cover the space more evenly than random ones.",
       make_sobol},
      {"tpe",
       32,
       false,
       {},
       "A generation of Sobol's points, then configurations that are more like the best trials "
       "than like the others.",
       make_tpe},
      {"halving",
       243,
       false,
       {},
       "`random` with `pruning: halving`.",
       make_random,
       Pruning::kHalving},
      {"hyperband",
       243,
       false,
       {},
       "`random` with `pruning: hyperband`.",
       make_random,
       Pruning::kHyperband},
      {"pbt",
       64,
       false,
       {},
       "Population-based training: after each round, changed copies of the best quarter replace "
       "the worst.",
       make_sobol,
       Pruning::kBreeding},
  };
  return all;
}

}  // namespace lockstep
