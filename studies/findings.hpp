// What a stored study's family has to say of it.
#pragma once

#include "engine/family.hpp"
#include "results/reader.hpp"

namespace lockstep {

// Null if this build has no such family.
const Family* family_in(const StudyRecord& study);

// Whether it searches values that are only where a fit starts.
bool searches_starts(const StudyRecord& study, const TrialTable& trials);

// The reader's summary, with what the final model has to say.
StudySummary summary_with_findings(const StudyReader& reader);

// Of such a summary's result, in plain sentences.
Names warnings_of(const StudySummary& summary);

}  // namespace lockstep
