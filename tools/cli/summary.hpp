// How a study's result and its trials are shown.
#pragma once

#include "base/text.hpp"
#include "results/records.hpp"

namespace lockstep::cli {

// Such as " (20 pruned, 1 failed)"; empty if all are complete.
std::string losses_in_words(const TrialCounts& counts);

// A line for each, with the hyperparameters that were searched.
void print_trials(const StudyRecord& study, const std::vector<Trial>& trials);
void print_trial(const StudyRecord& study, const Trial& trial, const Metrics& test);
// With the warnings about its final model.
Json summary_json(const StudySummary& summary);
void print_summary(const StudySummary& summary, bool json);

}  // namespace lockstep::cli
