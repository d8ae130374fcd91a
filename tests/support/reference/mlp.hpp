// This is a slow, obvious MLP in float64. It shares no arithmetic with the kernels: the derivatives
// of activations and losses are central differences, and the optimisers are as in their papers.
// Only the order of events and the dropout bits come from the product.
#pragma once

#include <random>

#include "engine/data/encoding.hpp"
#include "kernels/common/random/philox.hpp"
#include "search/space/config.hpp"

namespace lockstep::test {

using Vector = std::vector<double>;
using Grid = std::vector<Vector>;  // [input, then the bias][unit]
// It has the layers. An embedding adds its gains, frequencies, phases and table, as one row each.
using Weights = std::vector<Grid>;

double activate(std::string_view name, double z);

struct Start {
  Weights weights, second_moments;
  engine::InputLayout layout;
};

// These count significant bits, and 53 leaves a value exact.
struct Rounding {
  int operand_bits = 53;  // The operands of products are rounded to the nearest.
  int moment_bits = 53;   // Adam's moments of the layers' weights are rounded at random.
};

class ReferenceMlp {
 public:
  ReferenceMlp(search::Config config, Start start, Rounding rounding = {});

  // Returns the epoch's mean weighted loss. `epoch` counts from 0.
  double train_epoch(const engine::EncodedSample& events, int epoch);

  const Weights& weights() const { return weights_; }
  // Under Adam these are running means. Under SGD they are the momentum buffer and zeros.
  const Weights& first_moments() const { return first_; }
  const Weights& second_moments() const { return second_; }
  // Returns the weights' average, or the weights themselves if the configuration has none.
  Weights average() const;

 private:
  struct BatchPosition {
    int epoch, batch_start, position;
  };

  enum EmbeddingArray { kGains, kFrequencies, kPhases, kTable };

  bool has_embedding() const { return weights_.size() > layers_; }
  // Returns one input of the first layer. `change` is added to one of the parameters that it reads.
  double embed(const float* row, size_t input, EmbeddingArray changed = kGains,
               double change = 0) const;
  // Returns which of an array's parameters the input reads, or -1.
  int index_in(EmbeddingArray array, const float* row, size_t input) const;
  Grid orthogonalised(Grid x) const;
  void muon_step(size_t layer, const Grid& sum, int batch_rows, double rate);
  double rounded(double value) const;
  void round_moments(size_t layer, size_t input);
  double term(double product) const;
  double term_derivative(double product) const;
  double loss(const engine::EncodedSample& events, int event, const Vector& outputs) const;
  double dropout_factor(const BatchPosition& at, int layer, int unit) const;
  Vector first_layer_inputs(std::span<const float> row) const;
  Vector backpropagate(const Grid& inputs, const Grid& derivatives, Vector deltas,
                       Weights& sum) const;
  void add_embedding_gradient(const float* raw, const Vector& deltas, Weights& sum) const;
  double add_gradient(const engine::EncodedSample& events, int event, const BatchPosition& at,
                      Weights& sum) const;
  double direction(double gradient, double& m, double& v) const;
  void step(const Weights& sum, int batch_rows, double layers_rate);
  void step_row(size_t l, size_t i, const Vector& sum, int batch_rows, double rate);

  search::Config config_;
  Rounding rounding_;
  std::mt19937 random_;
  kernels::Key key_;
  std::string activation_;
  double dropout_, smoothing_;
  bool squared_error_;
  bool squares_, magnitudes_;  // They give the neuron input rule.
  Weights weights_, first_, second_;
  engine::InputLayout layout_;
  size_t layers_;
  bool adam_ = config_.text("optimizer") != "sgd";
  double beta1_ = config_.real(adam_ ? "beta1" : "momentum");
  double beta2_ = adam_ ? config_.real("beta2") : 0;
  int steps_ = 0;
  // The average has taken in these, of which an epoch adds so many.
  std::vector<Weights> averaged_;
  size_t averaged_per_epoch_ = 0;
};

}  // namespace lockstep::test
