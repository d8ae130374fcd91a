// A study's trials, for Optuna.
#pragma once

#include "results/store/reader.hpp"

namespace lockstep {

// Makes a database of Optuna's, which must not exist yet.
void write_optuna_database(const StudyReader& reader, const std::vector<Trial>& trials,
                           const std::filesystem::path& path);

}  // namespace lockstep
