// A report opens with an overview of the scores, the warnings and the best configuration.
#pragma once

#include "results/model_diagnostics.hpp"
#include "results/records.hpp"

namespace lockstep {

// It adds to the summary's warnings those about overtraining and a study that has not ended.
Json overview_json(const StudySummary& summary, const std::optional<Appraisal>& appraisal);

}  // namespace lockstep
