// A study's trials, for other programs.
#pragma once

#include "results/reader.hpp"

namespace lockstep {

// A row for each trial, with a column for each hyperparameter and each metric.
Table trial_table(const std::vector<Trial>& trials);

// Makes a database of Optuna's, which must not exist yet.
void write_optuna_database(const StudyReader& reader, const std::vector<Trial>& trials,
                           const std::filesystem::path& path);

}  // namespace lockstep
