// This file forecasts which kind of device will finish a study first.
#pragma once

#include "studies/study.hpp"

namespace lockstep {

// A GPU takes time to open, and is no faster than a CPU for a few small candidates. The answer
// follows from the study and the number of threads alone, so a resumed run gets the same.
bool is_sooner_on_cpu(const Study& study, size_t threads);

}  // namespace lockstep
