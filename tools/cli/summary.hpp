// A study's result in words.
#pragma once

#include "base/text.hpp"
#include "results/records.hpp"

namespace lockstep::cli {

// The hyperparameters that the study lets vary, as far as these trials show.
Names searched_parameters(const StudyRecord& study, const std::vector<Trial>& trials);

// Its configuration, the searched parameters first, and then its metrics.
void print_trial(const StudyRecord& study, const Trial& trial, const Metrics& test);
void print_summary(const StudySummary& summary, bool json);

}  // namespace lockstep::cli
