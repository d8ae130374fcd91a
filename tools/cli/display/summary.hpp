// These functions print a study's summary and its trials.
#pragma once

#include "base/text/text.hpp"
#include "results/store/trial_table.hpp"

namespace lockstep::cli {

// Returns text such as " (20 pruned, 1 failed)", or nothing if all trials are complete.
std::string describe_incomplete(const TrialCounts& counts);

// Prints `shown`, which is a selection or grouping of `trials`. Hyperparameters keep every digit.
void print_trials(const TrialTable& trials, const Table& shown);
void print_trial(const StudyRecord& study, const Trial& trial, const Metrics& test = {},
                 const ScoreFigures& figures = {});
void print_summary(const StudySummary& summary, bool json);

}  // namespace lockstep::cli
