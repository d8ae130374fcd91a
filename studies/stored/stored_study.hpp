// This file turns a stored study back into a Study or a study file.
#pragma once

#include "results/exports/model_files.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

// Reads the events again. `moved` says where the files are now: in a folder, or at paths that are
// matched by name or else in order. Throws InputError if the events have changed.
Study reload_study(const results::StudyRecord& stored, const Names& moved, const Warn& warn,
                   const std::optional<std::string>& encoding = {});

// Returns the paths that the events were read from.
Names files_of(const results::StudyRecord& stored);
// Returns the types of its columns, but for features that are plain numbers.
io::Schema types_of(const results::StudyRecord& stored);

results::MissingValues missing_values_of(const results::StudyRecord& stored);

// Returns the text of a study file that trains only this trial.
std::string study_file_of(const results::StudyRecord& stored, const results::Trial& trial);

}  // namespace lockstep::studies
