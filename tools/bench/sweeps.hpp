// Series of exercises in which one size doubles, to show where the rate falls.
#pragma once

#include "tools/bench/bench.hpp"

namespace lockstep::bench {

struct Sweep {
  std::string name;
  size_t smallest, largest;
  Exercise (*at)(size_t size, size_t scale);  // see Rig::scale
};

const std::vector<Sweep>& sweeps();

}  // namespace lockstep::bench
