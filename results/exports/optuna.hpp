// This file exports a study's trials to Optuna.
#pragma once

#include "results/store/reader.hpp"

namespace lockstep::results {

// Creates an Optuna database, which must not exist yet.
void write_optuna_database(const StudyReader& reader, const std::vector<Trial>& trials,
                           const std::filesystem::path& path);

}  // namespace lockstep::results
