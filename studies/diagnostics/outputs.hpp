// This file declares a model's outputs on some events, and the plots that are made of them.
#pragma once

#include <fmt/format.h>

#include "engine/evaluation/plot.hpp"
#include "engine/evaluation/predictions.hpp"
#include "results/final_evaluation.hpp"

namespace lockstep::studies {

struct SampleOutputs {
  const engine::Sample& events;
  const engine::Predictions& predictions;

  size_t size() const { return events.size(); }
  double at(size_t event, size_t output) const {
    return predictions.values[event * predictions.width + output];
  }
};

struct Outputs {
  const engine::Target& target;
  SampleOutputs seen, unseen;
  std::string unseen_name;  // This is "test" or "validation".
  std::vector<results::OvertrainingCheck> checks;
  engine::Decision decision;
  bool is_for_physics = false;  // It is set if the study has `physics` or event weights.

  // Returns a sentence such as "On 3,804 test events."
  std::string source() const {
    return fmt::format("On {}.", counted(unseen.size(), unseen_name + " event"));
  }
  // Returns the overtraining check of this class or target, as a sentence.
  std::string check_of(const std::string& output) const {
    const auto check = std::ranges::find(checks, output, &results::OvertrainingCheck::output);
    if (check == checks.end()) return {};
    return fmt::format(" Kolmogorov-Smirnov for {}: distance {:.3g}, p = {:.2g}.", output,
                       check->distance, check->p_value);
  }
};

// A model with more classes or targets gets plots only for the first ones.
constexpr size_t kMaxPlottedOutputs = 12;

engine::Plots classifier_plots(const Outputs& outputs);
// Returns the background's shape in its first spectator, under cuts. The title ends with `suffix`.
engine::Plots sculpting_plots(const Outputs& outputs, const std::string& suffix);
engine::Plots regression_plots(const Outputs& outputs);

}  // namespace lockstep::studies
