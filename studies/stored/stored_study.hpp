// A stored study, as a study again.
#pragma once

#include "results/exports/model_files.hpp"
#include "studies/study.hpp"

namespace lockstep {

// With its events, read anew. `moved` says where its files are now: a folder, or files, which are
// matched by name or else in order. Throws InputError unless the events are the same as they were.
Study reload_study(const StudyRecord& stored, const Names& moved, const Warn& warn);

// Where its events were.
Names files_of(const StudyRecord& stored);

MissingValues missing_values_of(const StudyRecord& stored);

// The text of a study file whose one trial is this one.
std::string study_file_of(const StudyRecord& stored, const Trial& trial);

}  // namespace lockstep
