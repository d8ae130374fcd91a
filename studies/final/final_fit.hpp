// After the search, a final fit gives the best trial its errors and toys, or a longer sample.
#pragma once

#include "results/store/writer.hpp"
#include "studies/diagnostics/model_evaluator.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep::studies {

// Stores the final fit, unless one with this trial and these settings is stored. Returns the number
// of that result, or nothing if it is interrupted or out of time.
std::optional<int64_t> run_final_fit(const RunContext& context, RunProgress progress,
                                     ModelEvaluator& evaluator, const results::StudyReader& reader,
                                     results::StudyWriter& writer);

}  // namespace lockstep::studies
