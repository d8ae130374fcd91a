// A result is what follows a study's search: an ensemble, a long sample, or a fit's errors and
// toys. A study keeps every result that its runs have made.
#pragma once

#include <span>

#include "results/final_evaluation.hpp"
#include "results/final_fit.hpp"

namespace lockstep::results {

struct StoredResult {
  // This number stands for the best trial, as the search left it.
  static constexpr int64_t kBestTrial = 0;

  int64_t number = kBestTrial;
  // It has one of these two.
  std::optional<FinalEvaluation> final_evaluation;
  std::optional<FinalFit> final_fit;
  // The budget counts an ensemble's trials and final models, or else the draws and toys.
  double budget = 0;
  size_t draws = 0;  // It counts all chains.

  // `definition` is the study's.
  static StoredResult read(int64_t number, std::string_view kind, const Json& report,
                           const Json& definition);

  // If a result has no model, the final model is the best trial's.
  bool has_model() const { return final_evaluation || (final_fit && final_fit->failure.empty()); }
  // Returns words such as "an ensemble of 40 models among 160, after 512 trials".
  std::string description() const;
};

// Returns the result with the largest budget, or null if there are none. Ties go to the one that
// was allowed more models or time, and then to the latest. A failed result comes last.
const StoredResult* largest_result(std::span<const StoredResult> results);

}  // namespace lockstep::results
