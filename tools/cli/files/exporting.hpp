// These functions write a model or a study's trials in another program's format.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "results/store/reader.hpp"

namespace lockstep::cli {

// An ExportResult says what was written, both for --json and as text.
struct ExportResult {
  Json json;
  std::string description;
};

const Names& trial_formats();

// Without `levels`, a model with intervals gives the ends of its 90% interval.
ExportResult export_model_file(const engine::Model& model, const results::StudyRecord& study,
                               const std::string& format, const std::string& path,
                               const std::vector<double>& levels, const Warn& warn);
ExportResult export_trials(const results::StudyReader& reader, const std::string& format,
                           const std::string& path);

// Writes a CmdStan file for each chain, named after `path`, and returns their names.
Names save_stan_files(const std::vector<Table>& chains, const std::filesystem::path& path);

}  // namespace lockstep::cli
