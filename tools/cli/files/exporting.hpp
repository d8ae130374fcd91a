// Writes a model or a study's trials in another program's format.
#pragma once

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "results/store/reader.hpp"

namespace lockstep::cli {

// What was written, for --json and in words.
struct Exported {
  Json facts;
  std::string words;
};

const Names& model_formats();
const Names& trial_formats();

Exported export_model_file(const Model& model, const StudyRecord& study, const std::string& format,
                           const std::string& path, const Warn& warn);
Exported export_trials(const StudyReader& reader, const std::string& format,
                       const std::string& path);

}  // namespace lockstep::cli
