// A Wave is a set of candidates that train together. A trial has one for each scored fold.
#pragma once

#include "studies/final/validation.hpp"
#include "studies/run/checkpoints.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep::studies {

// Returns the last folds, since under a split by time those have the most training events.
std::vector<int> scored_folds_of(const Study& study);

// Packs the candidates and trains them to their ends, with checkpoints if the family has any.
std::unique_ptr<engine::Population> train_population(const RunContext& context,
                                                     const Checkpoints::Pack& pack,
                                                     std::span<const engine::Candidate> candidates,
                                                     const kernels::StopSignal& stop,
                                                     bool is_final_fit);

class Wave {
 public:
  // Trains as many of the first trials as fit the device, and at least one. Each trial is `folds`
  // consecutive candidates, which must outlive the wave. With `cuts_short`, a trial that `stop`
  // leaves unfinished gets at least one step, counts as complete, and is marked kCutShort.
  Wave(const RunContext& context, std::span<const engine::Candidate> candidates, size_t folds,
       const kernels::StopSignal& stop, bool cuts_short = false);

  size_t trials() const { return evaluations_.size() / folds_; }
  // Call this once for each trial.
  engine::Evaluation take_evaluation(size_t trial);
  // With cross-validation or a calibration, a trial's model is an ensemble of its folds' models. A
  // calibration comes from take_evaluation.
  std::shared_ptr<const engine::Model> trial_model(size_t trial) const;
  engine::Calibration calibration(size_t trial) const {
    return validations_.empty() ? engine::Calibration() : validations_[trial].calibration;
  }
  std::vector<std::vector<uint8_t>> stored_models(std::span<const size_t> trials) const;

  // These take the index of a candidate, not of a trial.
  bool is_complete(size_t index) const {
    return evaluations_[index].state == engine::Evaluation::State::kComplete;
  }
  // After take_evaluation, they are calibrated.
  const engine::Predictions& predictions(size_t index) const { return predictions_[index]; }
  engine::Snapshot save(size_t index) const;
  std::shared_ptr<const engine::Model> model(size_t index) const;

 private:
  void train(size_t count, const kernels::StopSignal& stop);
  void offload();
  void score_on_host();

  const RunContext& context_;
  std::span<const engine::Candidate> candidates_;
  size_t folds_;
  bool cuts_short_;
  std::vector<engine::Evaluation> evaluations_;
  std::vector<engine::Predictions> predictions_;  // They are moved out of the evaluations.
  std::vector<Validation> validations_;           // [trial], if the host has scored them
  // If a trial's folds do not fit on the device together, the first ones wait here.
  std::vector<std::pair<engine::Snapshot, std::shared_ptr<const engine::Model>>> offloaded_;
  std::unique_ptr<engine::Population> population_;  // This holds the candidates after those.
};

}  // namespace lockstep::studies
