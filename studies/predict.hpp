// Applying a stored model to a file.
#pragma once

#include <filesystem>

#include "base/error.hpp"
#include "engine/table.hpp"

namespace lockstep {

struct PredictRequest {
  std::filesystem::path database, data;
  std::optional<std::string> study;  // else the latest
  std::optional<int64_t> trial;      // else the best
  Names overrides;                   // KEY=VALUE, for how the file is read
};

// A row of predictions for each row of the file. The study's data.missing and data.decimal hold.
Table predict_file(const PredictRequest& request, const Warn& warn);

}  // namespace lockstep
