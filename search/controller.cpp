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
  };
  return all;
}

}  // namespace lockstep
