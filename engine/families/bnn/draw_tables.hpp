// A network's draws as tables, with columns named as Stan names them.
#pragma once

#include "engine/families/bnn/model.hpp"

namespace lockstep::bnn {

// One for each chain.
std::vector<Table> draw_tables(const NetworkSample& sample);

}  // namespace lockstep::bnn
