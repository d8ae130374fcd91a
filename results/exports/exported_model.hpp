// Every export of a model starts from an ExportedModel.
#pragma once

#include <map>

#include "results/exports/model_files.hpp"

namespace lockstep::results {

struct ExportedModel {
  std::vector<engine::NetworkGroup> groups;
  Names numbers, categories;  // These name the features of each kind, in training order.
  Names outputs;              // These name the classes or the targets.

  // Throws InputError unless the model is made of networks.
  explicit ExportedModel(const engine::Model& model);

  const engine::Target& target() const { return groups.front().encoding.target; }
  bool regresses() const { return target().task == engine::Task::kRegression; }
  // Adds the different preprocessings to `distinct`, and returns each group's index among them.
  std::vector<size_t> deduplicate_preprocessings(
      std::vector<const engine::Preprocessing*>& distinct) const;
  // These return the features, and the targets, that float32 would round by more than this fraction
  // of their scale.
  Names features_beyond_float32(double fraction) const;
  Names targets_beyond_float32(double fraction) const;
};

// Maps each text to the index of its level, or to -1 if it means a missing value. An export cannot
// parse text as a file's reader does, so this lists the usual other spellings: 03, 3.0, or a blank
// in front.
std::map<std::string, int> category_codes(const engine::Feature& feature,
                                          const MissingValues& missing);

}  // namespace lockstep::results
