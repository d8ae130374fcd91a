// What each cut on one class's probability keeps of that class and of the others.
#pragma once

#include "studies/diagnostics/outputs.hpp"

namespace lockstep {

struct CutPoint {
  double cut;                     // the least probability that is kept
  kernels::Selected kept;         // shares of the weight
  double background_squares = 0;  // the sum of the squares of its events' shares
};

// From the tightest cut to none, with just the cuts that a plot can tell apart. Empty unless both
// sides have weight.
std::vector<CutPoint> scan_of(const Answers& answers, size_t signal);

}  // namespace lockstep
