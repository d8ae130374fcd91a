// `run` and `tune` share these functions.
#pragma once

#include "studies/run/runner.hpp"
#include "studies/tune/plan.hpp"
#include "tools/cli/commands/commands.hpp"

namespace lockstep::cli {

// Returns a stopwatch that started with the program.
Stopwatch launch_clock();

// Runs a study, and shows its progress and its warnings.
results::StudySummary run_with_progress(studies::Study study, kernels::Device& device,
                                        const std::string& database, studies::Profile& profile,
                                        std::optional<Stopwatch> clock = {},
                                        studies::distributed::WorkerPool* workers = nullptr);

// Runs the study with a display of its progress, prints its summary, and returns the exit status.
// `clock` and `workers` are as in RunHooks.
int run_and_summarise(studies::Study study, std::unique_ptr<kernels::Device> device,
                      const Arguments& arguments, studies::Profile& profile,
                      std::optional<Stopwatch> clock = {},
                      studies::distributed::WorkerPool* workers = nullptr);

// An existing file with the same content is accepted, so that the command can be repeated.
void write_study_file(const studies::TunePlan& plan, const std::filesystem::path& path);

}  // namespace lockstep::cli
