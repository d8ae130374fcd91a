// What a stored study's family has to say of it.
#pragma once

#include "engine/registry.hpp"
#include "results/store/reader.hpp"

namespace lockstep {

// Null if this build has no such family.
std::shared_ptr<const Family> family_in(const StudyRecord& study);
// If a hyperparameter is only a starting value, this returns the metric of its final value.
// Otherwise it returns null.
const Column* estimate_of(const StudyRecord& study, const TrialTable& trials,
                          const std::string& parameter);

// Whether it searches values that are only where a fit starts.
bool searches_starts(const StudyRecord& study, const TrialTable& trials);

// The reader's summary, with what the final model has to say and the warnings about it.
StudySummary summary_with_findings(const StudyReader& reader);

}  // namespace lockstep
