// What a report leads with: the scores, the warnings and the best configuration.
#pragma once

#include "results/appraisal.hpp"
#include "results/records.hpp"

namespace lockstep {

// It adds to `warnings` those about the events, overtraining and a study that has not ended.
Json answer_json(const StudySummary& summary, const std::optional<Appraisal>& appraisal,
                 Names warnings);

}  // namespace lockstep
