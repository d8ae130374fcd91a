// This file adds to a stored study's summary what only its family knows.
#pragma once

#include "engine/registry.hpp"
#include "results/store/reader.hpp"

namespace lockstep {

// Returns null if this build has no such family.
std::shared_ptr<const Family> family_in(const StudyRecord& study);
// If a hyperparameter is only a starting value, this returns the metric of its final value.
// Otherwise it returns null.
const Column* estimate_of(const StudyRecord& study, const TrialTable& trials,
                          const std::string& parameter);

// Returns whether the study searches hyperparameters that are only starting values.
bool searches_starting_values(const StudyRecord& study, const TrialTable& trials);

// Returns the reader's summary, with the final model's own summary and the warnings about it.
StudySummary full_summary(const StudyReader& reader);

}  // namespace lockstep
