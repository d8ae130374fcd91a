// What `run` and `tune` share.
#pragma once

#include "studies/run/runner.hpp"
#include "tools/cli/commands/commands.hpp"

namespace lockstep::cli {

// Since the program started.
Stopwatch launch_clock();

// Runs the study with a display of its progress, prints its summary, and returns the exit status.
// `clock` and `crew` are as in RunHooks.
int run_to_the_end(Study study, std::unique_ptr<kernels::Device> device, const Arguments& arguments,
                   Profile& profile, std::optional<Stopwatch> clock = {},
                   cluster::Crew* crew = nullptr);

}  // namespace lockstep::cli
