// What every export of a model starts from.
#pragma once

#include "base/error.hpp"
#include "engine/model.hpp"
#include "engine/networks.hpp"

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
  // Of the features and targets that lie too far from 0, for their spread, to pass as float32.
  void warn_of_float32(const Warn& warn) const;
};

// f(x), where a neuron adds up f(weight) f(input).
float term_under(const std::string& neuron_input, float x);

}  // namespace lockstep
