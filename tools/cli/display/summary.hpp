// These functions print a study's summary, its trials and the profile of a run.
#pragma once

#include "base/json.hpp"
#include "results/store/trial_table.hpp"
#include "studies/run/profile.hpp"

namespace lockstep::cli {

// Returns text such as " (20 pruned, 1 failed)", or nothing if all trials are complete.
std::string describe_incomplete(const results::TrialCounts& counts);

// Prints `shown`, which is a selection or grouping of `trials`. Hyperparameters keep every digit.
void print_trials(const results::TrialTable& trials, const Table& shown);
void print_trial(const results::StudyRecord& study, const results::Trial& trial);
// The answer comes first. Fixed settings and rare metrics appear only under `shows_all`.
void print_summary(const results::StudySummary& summary, bool json, bool shows_all);

struct MemoryPeaks {
  size_t host, device;  // in bytes
};

// Prints to stderr.
void print_profile(const studies::Profile& profile, const MemoryPeaks& peaks);
Json profile_json(const studies::Profile& profile, const MemoryPeaks& peaks);

}  // namespace lockstep::cli
