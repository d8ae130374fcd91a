// Events holds a study's events, split and weighted, before any preprocessing.
#pragma once

#include <array>
#include <optional>

#include "base/json.hpp"
#include "base/table/table.hpp"
#include "engine/preprocessing/training_targets.hpp"
#include "kernels/common/metrics/cuts.hpp"

namespace lockstep::engine {

enum class Task { kClassification, kRegression, kDensity };

std::string to_text(Task task);

// A RegressionGoal says which number a regression is to predict.
struct RegressionGoal {
  bool is_positive = false;
  std::optional<double> quantile;
  // This loss trains for the objective. A stored model has no use for it, and leaves it out.
  kernels::LossKind loss = kernels::LossKind::kSquaredError;
};

// A Target describes what a model predicts.
struct Target {
  Task task = Task::kClassification;
  Names columns;
  Names classes;                 // They are sorted by name.
  int signal = 1;                // Of two classes, AUC and cuts select this one.
  bool has_backgrounds = false;  // If set, `signal` is one of more than two classes.
  kernels::CutSettings cuts;     // The physics metrics read these.
  std::vector<double> yields;    // Under cuts, each class expects so many events before any.
  std::string independent_of;    // The background's scores are not to depend on this spectator.
  RegressionGoal regression;

  static Target from_json(const Json& json);
  Json json() const;

  bool is_binary() const { return classes.size() == 2; }
  bool has_signal() const { return is_binary() || has_backgrounds; }
  // The kernels measure cuts only between two classes.
  kernels::CutSettings kernel_cuts() const { return is_binary() ? cuts : kernels::CutSettings(); }
};

struct Sample {
  Table features;
  // The targets are [event][target column]. A class is its index in Target::classes.
  std::vector<double> targets;
  std::vector<double> weights;
  Table spectators;  // No network reads these columns.
  // Only target statistics read these. They come from the split, so the hash leaves them out.
  RowGroups groups;
  // Encoding::for_training leaves the events' out-of-fold inputs here, as [event][input].
  std::vector<float> target_statistics;

  size_t size() const { return weights.size(); }
  bool is_weighted() const {
    return std::ranges::any_of(weights, [](double weight) { return weight != 1; });
  }
  Sample select(std::span<const size_t> rows) const;
  // The text columns of both samples must have the same levels. An empty one becomes a copy.
  void append(const Sample& more);
  Sample without_zero_weights() &&;
  Sample without_features() const { return {{}, targets, weights, spectators}; }
  std::vector<size_t> class_counts(size_t classes) const;
  std::vector<double> class_weights(size_t classes) const;
  // Scales each class to a total weight of 1.
  void balance(size_t classes);
  // Throws InputError if a training weight is negative. The message gives `consequence`.
  void refuse_negative_weights(std::string_view consequence) const;
  // Returns about `max_rows` rows in order, evenly spaced in each class, with at least one of each.
  std::vector<size_t> spaced_rows(const Target& target, size_t max_rows) const;
};

// In cross-validation, each fold validates on its own training events and trains on the others.
struct Folds {
  static constexpr int kNone = -1;

  int count = 0;              // It is 0 without cross-validation.
  std::vector<int> of_event;  // An event of fold kNone always trains.
  bool forward = false;       // If set, a fold trains only on the earlier ones.
  bool balanced = false;      // If set, each sample's classes are scaled to equal weights.
  // If training changes negative weights, these are the training events' signed weights.
  std::vector<double> scoring_weights;

  // Returns the weight of that fold's model in a mean over the folds.
  double weight_of(int fold) const { return forward ? fold + 1 : 1; }
  std::vector<size_t> training_rows(int fold) const;
  std::vector<size_t> validation_rows(int fold) const;
};

struct Events {
  Target target;
  Sample train, validation, test;
  Folds folds;  // With folds, `validation` is empty.

  // Returns about `max_rows` training events, with the weights that score them.
  Sample training_subsample(size_t max_rows) const;
  // Returns those of them that are not signal.
  Sample background_subsample(size_t max_rows) const;

  bool has_negative_target() const;

  // A single split counts as one fold.
  int fold_count() const { return std::max(folds.count, 1); }
  // Each of two more folds trains on nine tenths of all training and validation events, of any age,
  // and picks its best epoch on the rest.
  std::array<int, 2> refit_folds() const { return {fold_count(), fold_count() + 1}; }
  Sample training_of(int fold) const;
  Sample validation_of(int fold) const;
  // Returns each fold's validation events, without their features.
  std::vector<Sample> validation_labels() const;
  // Returns a copy with about `max_rows` training and validation events each, and no test events.
  Events thinned(size_t max_rows) const;

  // The hash changes with anything that could change a trial or the test score.
  std::string hash() const;
};

}  // namespace lockstep::engine
