// This file adds to a stored study's summary what only its family knows.
#pragma once

#include "engine/registry.hpp"
#include "results/store/reader.hpp"

namespace lockstep::studies {

// Returns null if this build has no such family.
std::shared_ptr<const engine::Family> family_in(const results::StudyRecord& study);
// If a hyperparameter is only a starting value, this returns the metric of its final value.
// Otherwise it returns null.
const Column* estimate_of(const results::StudyRecord& study, const results::TrialTable& trials,
                          const std::string& parameter);

// Returns whether the study searches hyperparameters that are only starting values.
bool searches_starting_values(const results::StudyRecord& study, const results::TrialTable& trials);

// Returns the reader's summary, with the final model's own summary and the warnings about it.
results::StudySummary full_summary(const results::StudyReader& reader);

}  // namespace lockstep::studies
