// Values so far from a column's others that a component would collapse onto them.
#pragma once

#include "engine/data/events.hpp"

namespace lockstep::gmm {

// A sentence for each column that has such a value in an event with a weight.
Names remarks_on_strays(const Sample& sample);

}  // namespace lockstep::gmm
