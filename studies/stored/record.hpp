// This file turns a study into its database record, and checks whether a stored one can be resumed.
#pragma once

#include "results/records.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

// Returns a study file with every default filled in. It is JSON, and so YAML too.
Json definition_json(const Study& study);
// Returns the family's settings for the final fit, by dotted key.
Json final_fit_json(const Study& study);
Json events_json(const Study& study);
results::StudyRecord record_of(const Study& study);

// Returns the reasons why the two would not give the same trials, if there are any.
Names changes_between(const results::StudyRecord& stored, const results::StudyRecord& wanted);
// Throws InputError, with the way out, if there is such a reason.
void check_resumable(const results::StudyRecord& stored, const results::StudyRecord& wanted,
                     const std::filesystem::path& database);

}  // namespace lockstep::studies
