// What each cut on one class's probability keeps of that class and of the others.
#pragma once

#include "studies/diagnostics/outputs.hpp"

namespace lockstep {

struct CutPoint {
  double cut;                     // This is the lowest probability that is kept.
  kernels::Selected kept;         // These are fractions of each side's weight.
  double background_squares = 0;  // This sums the squares of the kept events' fractions.
};

// Returns what each cut on one class's probability keeps, from the tightest cut to none, with only
// the cuts that a plot can tell apart. The scan is empty unless both sides have weight.
std::vector<CutPoint> scan_of(const SampleOutputs& sample, size_t signal);

}  // namespace lockstep
