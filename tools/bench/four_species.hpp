#pragma once

#include "base/node.hpp"

namespace lockstep::bench {

// A likelihood with the shape of the benchmark of Jarp, Lazzaro, Leduc, Nowak and Pantaleo (2011):
// 4 species, 3 observables and 35 parameters. Its yields sum to `events`.
Node four_species(size_t events);

}  // namespace lockstep::bench
