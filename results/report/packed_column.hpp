// A column in few bytes, which a browser reads far faster than digits.
#pragma once

#include "base/json.hpp"
#include "engine/evaluation/plot.hpp"

namespace lockstep {

// `name`, and `data` in base 64 with `bytes` for each value. Those of 4 or 8 bytes are floats, and
// those of 1 are indices into `distinct`. The values of text are indices into `levels`.
Json packed_column(const Column& column);

}  // namespace lockstep
