// How a study's result and its trials are shown.
#pragma once

#include "base/text/text.hpp"
#include "results/store/trial_table.hpp"

namespace lockstep::cli {

// Such as " (20 pruned, 1 failed)"; empty if all are complete.
std::string losses_in_words(const TrialCounts& counts);

// Some rows and columns of `trials`, or of their groups. Hyperparameters keep every digit.
void print_trials(const TrialTable& trials, const Table& shown);
void print_trial(const StudyRecord& study, const Trial& trial, const Metrics& test = {},
                 const ScoreFigures& figures = {});
void print_summary(const StudySummary& summary, bool json);

}  // namespace lockstep::cli
