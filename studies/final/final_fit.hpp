// What follows the search of a fit or a sampler: the winner's errors, or its further draws.
#pragma once

#include "results/store/writer.hpp"
#include "studies/diagnostics/diagnostics.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep {

// Stores the study's production, unless it has one of this winner and these settings. Returns the
// number of that result, or none if it is interrupted or out of time.
std::optional<int64_t> run_production(const RunContext& context, RunProgress progress,
                                      Appraiser& appraiser, const StudyReader& reader,
                                      StudyWriter& writer);

}  // namespace lockstep
