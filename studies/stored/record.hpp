// A study as the database records it, and whether a stored one may be taken up again.
#pragma once

#include "results/records.hpp"
#include "studies/study.hpp"

namespace lockstep {

// A study file with every default filled in. It is JSON, and so YAML too.
Json definition_json(const Study& study);
// The family's settings for the production sample, by dotted key.
Json production_json(const Study& study);
Json events_json(const Study& study);
StudyRecord record_of(const Study& study);

// Why the two would not give the same trials; empty if they would.
Names changes_between(const StudyRecord& stored, const StudyRecord& wanted);
// Throws InputError, with the way out, if there are any.
void check_resumable(const StudyRecord& stored, const StudyRecord& wanted,
                     const std::filesystem::path& database);

}  // namespace lockstep
