#pragma once

#include "results/reader.hpp"

namespace lockstep {

// The reader's summary, with what the final model has to say.
StudySummary summary_with_findings(const StudyReader& reader);

}  // namespace lockstep
