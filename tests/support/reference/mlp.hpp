// This is a slow, obvious MLP in float64. It shares no arithmetic with the kernels: the derivatives
// of activations and losses are central differences, and the optimisers are as in their papers.
// Only the order of events and the dropout bits come from the product.
#pragma once

#include "engine/data/encoding.hpp"
#include "kernels/common/random/philox.hpp"
#include "search/space/config.hpp"

namespace lockstep::test {

using Vector = std::vector<double>;
using Grid = std::vector<Vector>;   // [input, then the bias][unit]
using Weights = std::vector<Grid>;  // [layer]

double activate(std::string_view name, double z);

struct Start {
  Weights weights, second_moments;
};

class ReferenceMlp {
 public:
  // Operands of products are rounded to `operand_bits` significant bits; 53 leaves them exact.
  ReferenceMlp(search::Config config, Start start, int operand_bits = 53);

  // Returns the epoch's mean weighted loss. `epoch` counts from 0.
  double train_epoch(const engine::EncodedSample& events, int epoch);

  const Weights& weights() const { return weights_; }
  // Under Adam these are running means. Under SGD they are the momentum buffer and zeros.
  const Weights& first_moments() const { return first_; }
  const Weights& second_moments() const { return second_; }

 private:
  struct BatchPosition {
    int epoch, batch_start, position;
  };

  double rounded(double value) const;
  double term(double product) const;
  double term_derivative(double product) const;
  double loss(const engine::EncodedSample& events, int event, const Vector& outputs) const;
  double dropout_factor(const BatchPosition& at, int layer, int unit) const;
  double add_gradient(const engine::EncodedSample& events, int event, const BatchPosition& at,
                      Weights& sum) const;
  void step(const Weights& sum, int batch_rows, double rate);

  search::Config config_;
  int operand_bits_;
  kernels::Key key_;
  std::string activation_;
  double dropout_, smoothing_;
  bool squared_error_;
  bool squares_, magnitudes_;  // They give the neuron input rule.
  Weights weights_, first_, second_;
  int steps_ = 0;
};

}  // namespace lockstep::test
