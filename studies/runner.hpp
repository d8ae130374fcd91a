// The loop that runs a study: ask, train in waves, store, tell.
#pragma once

#include "results/records.hpp"
#include "studies/profile.hpp"
#include "studies/study.hpp"

namespace lockstep {

struct RunProgress {
  TrialCounts counts;          // of all runs
  std::optional<double> best;  // score
  size_t earlier_trials = 0;   // of earlier runs
  double earlier_seconds = 0;
  std::string device;
};

struct RunHooks {
  const kernels::StopSignal& interrupt;
  Warn warn;
  // Called once before training, and after each commit from the thread that made it.
  std::function<void(const RunProgress&)> report;
  Profile& profile;
};

// Starts the study in `database`, or resumes it. Throws InputError if the database holds another
// study of this name, and std::runtime_error if every trial failed.
StudySummary run_study(Study study, kernels::Device& device, const std::filesystem::path& database,
                       const RunHooks& hooks);

}  // namespace lockstep
