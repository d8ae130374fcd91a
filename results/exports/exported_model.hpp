// What every export of a model starts from.
#pragma once

#include <map>

#include "results/exports/model_files.hpp"

namespace lockstep {

struct ExportedModel {
  std::vector<NetworkGroup> groups;
  Names numbers, categories;  // the features of each kind, in training order
  Names outputs;              // classes or targets

  // Throws InputError unless the model is made of networks.
  explicit ExportedModel(const Model& model);

  const Target& target() const { return groups.front().encoding.target; }
  bool regresses() const { return target().task == Task::kRegression; }
  // Each group's index among the different preprocessings, which it adds to `distinct`.
  std::vector<size_t> share_preprocessings(std::vector<const Preprocessing*>& distinct) const;
  // The features, and the targets, that float32 would round by more than this share of their
  // spread.
  Names features_beyond_float32(double share) const;
  Names targets_beyond_float32(double share) const;
};

// The index of the level that each text stands for, or -1 if it is missing. An export cannot read
// text as a file's reader does, so this lists the usual other spellings: 03, 3.0, or a blank in
// front.
std::map<std::string, int> category_codes(const Feature& feature, const MissingValues& missing);

}  // namespace lockstep
