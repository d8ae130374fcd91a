// Applying a stored model to a file.
#pragma once

#include <filesystem>

#include "studies/inference/retrain.hpp"

namespace lockstep {

struct PredictRequest {
  std::filesystem::path database, data;
  std::optional<std::string> study;  // else the latest
  std::optional<int64_t> result;     // else the default one
  ModelChoice model;
  Names overrides;                // KEY=VALUE, for how the file is read
  bool out_of_fold = false;       // whether a row is left to the models that never trained on it
  Names kept;                     // columns that are copied, before the predictions
  std::vector<double> quantiles;  // their levels
};

// A row of predictions for each row of the file. The study's data.missing and data.decimal hold,
// and its cuts do not.
Table predict_file(const PredictRequest& request, const Warn& warn);

class OutOfFold;
// The same, with a model of that study which is at hand. The request's database is not read.
Table predict_with(const Model& model, const StudyRecord& study, const PredictRequest& request,
                   const Warn& warn, const OutOfFold* out_of_fold = nullptr);

}  // namespace lockstep
