// What follows the search of a family that samples: the winner's chains go on.
#pragma once

#include "results/writer.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep {

// Stores the study's production sample, unless the stored one still holds. Returns false if it is
// interrupted.
bool run_production(const RunContext& context, RunProgress progress, const StudyReader& reader,
                    StudyWriter& writer);

}  // namespace lockstep
