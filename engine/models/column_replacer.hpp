// A network's predictions with one feature's values replaced. Only that feature's part of the first
// layer is worked out again, so a replacement costs the same however many features there are.
#pragma once

#include "engine/evaluation/predictions.hpp"
#include "engine/models/networks.hpp"

namespace lockstep {

class ColumnReplacer {
 public:
  // Both must outlive it. The table has the group's features, in their order.
  ColumnReplacer(const NetworkGroup& group, const Table& features);

  // What the group's networks add to a model's predictions, for each replacement.
  struct Replacement {
    size_t feature;
    Column values;
  };
  std::vector<Predictions> predict(std::span<const Replacement> replacements) const;

 private:
  struct Change;
  Change change_of(const Replacement& replacement) const;
  void follow_decorrelation(size_t input, std::span<const float> before,
                            std::span<const float> after, size_t stride, Change& change) const;

  const NetworkGroup& group_;
  const Table& features_;
  std::vector<size_t> first_inputs_;  // of each feature
  std::vector<float> inputs_;         // [row][input]
  // With decorrelation: [row][place], before they are clipped, and how far each place is from its
  // bounds in the nearest row.
  std::vector<double> decorrelated_, slacks_;
};

}  // namespace lockstep
