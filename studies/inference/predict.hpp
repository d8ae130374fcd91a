// This file applies a stored model to a table.
#pragma once

#include "studies/inference/retrain.hpp"

namespace lockstep::studies {

struct PredictRequest {
  std::filesystem::path database, data;
  std::optional<std::string> study;  // The default is the study that ran last.
  std::optional<int64_t> result;     // Without it, the study's default result is used.
  ModelChoice model;
  Names overrides;                // Each is KEY=VALUE, and says how the file is read.
  bool out_of_fold = false;       // If set, only models that never saw a row predict it.
  Names kept;                     // These columns are copied in front of the predictions.
  std::vector<double> quantiles;  // These are levels between 0 and 1.
  Names parameters;  // Each is NAME=VALUE, and stands in for a column of the signal's parameters.
};

// Returns a row of predictions for each row of the file. The study's types, data.missing and
// data.decimal apply, and its cuts do not.
Table predict_file(const PredictRequest& request, const Warn& warn);

// Does the same with a loaded model of that study. The request's database is not read.
Table predict_with(const engine::Model& model, const results::StudyRecord& study,
                   const PredictRequest& request, const Warn& warn);

}  // namespace lockstep::studies
