// This file runs a study from end to end: the search, the final model and the test score.
#pragma once

#include "studies/run/hooks.hpp"

namespace lockstep::studies {

// Starts the study in `database`, or resumes it. Throws InputError if the database holds another
// study of this name, and std::runtime_error if every trial failed.
results::StudySummary run_study(Study study, kernels::Device& device,
                                const std::filesystem::path& database, const RunHooks& hooks);

// Moves the study's training and validation events into a new trainer. The test events stay.
std::unique_ptr<engine::Trainer> make_trainer(Study& study, kernels::Device& device,
                                              const engine::TrainerOptions& options);

}  // namespace lockstep::studies
