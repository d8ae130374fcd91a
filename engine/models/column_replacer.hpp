// A ColumnReplacer predicts with one feature's values replaced. It recomputes only that feature's
// part of the first layer, so a replacement costs the same however many features there are.
#pragma once

#include "engine/evaluation/predictions.hpp"
#include "engine/models/networks.hpp"

namespace lockstep::engine {

class ColumnReplacer {
 public:
  // Both must outlive it. The table has the group's features, in their order.
  ColumnReplacer(const NetworkGroup& group, const Table& features);

  struct Replacement {
    size_t feature;
    Column values;
  };
  // Returns what the group's networks add to a model's predictions, for each replacement.
  std::vector<Predictions> predict(std::span<const Replacement> replacements) const;

 private:
  struct Change;
  Change change_of(const Replacement& replacement) const;
  void follow_decorrelation(size_t input, std::span<const float> before,
                            std::span<const float> after, size_t stride, Change& change) const;

  const NetworkGroup& group_;
  const Table& features_;
  std::vector<size_t> first_inputs_;  // [feature]
  std::vector<float> inputs_;         // [row][input]
  // With decorrelation, the first holds its unclipped results as [row][result]. The second holds
  // each result's smallest distance from its bounds.
  std::vector<double> decorrelated_, slacks_;
};

}  // namespace lockstep::engine
