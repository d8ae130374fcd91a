// Every export of a model starts from an ExportedModel.
#pragma once

#include "engine/calibration/calibration.hpp"
#include "results/exports/model_files.hpp"
#include "results/exports/vocabulary.hpp"

namespace lockstep::results {

struct ExportedModel {
  // The first `predicting` groups give the prediction, and any others the intervals' spread.
  std::vector<engine::NetworkGroup> groups;
  size_t predicting;
  engine::Calibration calibration;
  // These name the features of each kind, in training order. The column that the scores are
  // independent of is the last number.
  Names numbers, categories;
  Names outputs;  // These name the classes or the targets.
  Names warnings;
  std::vector<double> levels;
  int folds = 0;  // It is 0 unless events have numbers, and each fold has networks.

  // Throws InputError unless the model is made of networks.
  ExportedModel(const engine::Model& model, const ExportOptions& options);

  // Returns the fraction that each of a group's networks adds for an event of its own fold.
  double coefficient_in_fold(size_t group) const;
  // Returns a target's error at each level, as [knot][level].
  std::vector<double> quantile_errors(size_t target) const;
  const engine::Target& target() const { return groups.front().encoding.target; }
  bool regresses() const { return target().task == engine::Task::kRegression; }
  // Returns the size of all weights and embeddings, which any file of the model must hold.
  size_t weight_bytes() const;
  // These return the features, and the targets, that float32 would round by more than this fraction
  // of their scale.
  Names features_beyond_float32(double fraction) const;
  Names targets_beyond_float32(double fraction) const;
};

// SharedInputs say what a model's networks have in common, so that an export holds and computes
// that once. The model must outlive them.
struct SharedInputs {
  std::vector<const engine::Preprocessing*> preprocessings;  // They all differ.
  std::vector<size_t> preprocessing_of;                      // [group]
  const engine::Preprocessing* widest = nullptr;  // The features of any other are its first ones.
  std::vector<int64_t> dates;  // The calendar parts of these numbers follow the last number.
  // [feature] This is its position among the numbers, or among the categories.
  std::vector<size_t> columns;
  std::vector<Vocabulary> vocabularies;  // [categorical feature]

  SharedInputs(const ExportedModel& model, const MissingValues& missing);

  bool is_text(size_t feature) const { return widest->features[feature].is_text; }
};

}  // namespace lockstep::results
