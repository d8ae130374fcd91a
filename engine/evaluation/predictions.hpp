// Predictions are plain numbers, which can be averaged and scored whatever model made them.
#pragma once

#include "engine/data/encoding.hpp"
#include "engine/evaluation/decision.hpp"
#include "engine/evaluation/metrics.hpp"

namespace lockstep::engine {

// For in_parallel, predicting one row is about as much work as going through so many bytes.
constexpr size_t kWorkPerRow = 4096;

struct Predictions {
  size_t width = 0;
  std::vector<double> values;  // [event][width]: each class's probability, or each target's value

  // The network's outputs are [event][output].
  static Predictions of(const Encoding& encoding, std::span<const float> outputs);
  // These convert from and to the columns of Model::predict. A row of NaN has missing cells.
  static Predictions of(const Table& table);
  // This overload ignores any further columns, such as a Bayesian model's uncertainties.
  static Predictions of(Table table, const Target& target);
  Table table(const Target& target, const Decision& decision = {}) const;

  size_t rows() const { return width == 0 ? 0 : values.size() / width; }
  std::span<const double> row(size_t event) const {
    return std::span(values).subspan(event * width, width);
  }
  Predictions select(std::span<const size_t> rows) const;
  void append(const Predictions& more);
  // The first one that is added gives an empty sum its size.
  void add(const Predictions& other, double weight);
};

}  // namespace lockstep::engine
