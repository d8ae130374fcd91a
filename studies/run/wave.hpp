// Candidates that train together. A trial has one for each fold that it is scored on.
#pragma once

#include "studies/run/checkpoints.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep {

// The last folds, as in a split by time those have the most to train on.
std::vector<int> scored_folds_of(const Study& study);

// The mean over the folds. A curve that ends early stays at its last value.
Evaluation merge_folds(std::vector<Evaluation> folds, const std::string& objective);

// Packs the candidates and trains them to their ends, with checkpoints if the family has any.
std::unique_ptr<Population> train_population(const RunContext& context,
                                             const Checkpoints::Pack& pack,
                                             std::span<const Candidate> candidates,
                                             const kernels::StopSignal& stop, bool is_final_fit);

class Wave {
 public:
  // Trains as many of the first trials as fit the device, and at least one. Each trial is `folds`
  // neighbouring candidates, which must outlive the wave. If it `cuts_short`, what `stop` leaves
  // unfinished counts as complete after at least one step, and is marked kCutShort.
  Wave(const RunContext& context, std::span<const Candidate> candidates, size_t folds,
       const kernels::StopSignal& stop, bool cuts_short = false);

  size_t trials() const { return evaluations_.size() / folds_; }
  // Once for each trial.
  Evaluation take_evaluation(size_t trial);
  // As the database keeps it: with cross-validation, an ensemble of the folds' models.
  std::shared_ptr<const Model> trial_model(size_t trial) const;
  // Those of some trials, serialised.
  std::vector<std::vector<uint8_t>> stored_models(std::span<const size_t> trials) const;

  // These two are of one candidate.
  Snapshot save(size_t index) const;
  std::shared_ptr<const Model> model(size_t index) const;

 private:
  void train(size_t count, const kernels::StopSignal& stop);
  void set_aside();

  const RunContext& context_;
  std::span<const Candidate> candidates_;
  size_t folds_;
  bool cuts_short_;
  std::vector<Evaluation> evaluations_;
  // Of the first folds of a trial whose folds do not fit together.
  std::vector<std::pair<Snapshot, std::shared_ptr<const Model>>> aside_;
  std::unique_ptr<Population> population_;  // the candidates after those
};

}  // namespace lockstep
