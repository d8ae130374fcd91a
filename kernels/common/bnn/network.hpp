// A Bayesian network and its events, as plain data that every back end reads.
#pragma once

#include "kernels/common/mlp/activation.hpp"
#include "kernels/common/mlp/loss.hpp"

namespace lockstep::kernels {

constexpr int kBnnMostHidden = 3;
constexpr int kBnnMostLayers = kBnnMostHidden + 1;

// Events lie in chunks, and a chunk has a row of kBnnChunk floats for each input, then a row of
// ones, one for each target, and one of weights. Events of weight 0 fill the last pair of chunks.
constexpr int kBnnChunk = 128;
constexpr int kBnnChunkPair = 2 * kBnnChunk;

struct BnnEvents {
  const float* chunks;
  const double* units;  // of each target of a regression
  int count, inputs, targets;
  Head head;
  double weight_unit;   // what a stored weight of 1 counts for; none is larger
  double total_weight;  // as it counts

  LOCKSTEP_PORTABLE int rows() const { return inputs + targets + 2; }
  LOCKSTEP_PORTABLE int target_row() const { return inputs + 1; }
  LOCKSTEP_PORTABLE int weight_row() const { return rows() - 1; }
  LOCKSTEP_PORTABLE int padded_count() const { return round_up(count, kBnnChunkPair); }
  LOCKSTEP_PORTABLE const float* at(int event, int row = 0) const {
    return row_of(chunks, event / kBnnChunk, rows() * kBnnChunk) + row * kBnnChunk +
           event % kBnnChunk;
  }
  // The sums over events that make up the likelihood.
  LOCKSTEP_PORTABLE int tallies() const { return head == Head::kRegression ? targets : 1; }
};

// Its parameters are a row of outputs for each input, and then the biases.
struct BnnLayer {
  int inputs, outputs;
  int offset;

  LOCKSTEP_PORTABLE int biases() const { return offset + inputs * outputs; }
  LOCKSTEP_PORTABLE int end() const { return biases() + outputs; }
};

struct BnnShape {
  BnnLayer layers[kBnnMostLayers];
  int hidden;  // and so the index of the output layer
  Activation activation;

  LOCKSTEP_PORTABLE int last() const { return lesser(greater(hidden, 0), kBnnMostHidden); }
  LOCKSTEP_PORTABLE const BnnLayer& top() const { return layers[last()]; }
  LOCKSTEP_PORTABLE int parameters() const { return top().end(); }
  // Each layer's weights, and each layer's biases.
  LOCKSTEP_PORTABLE int groups() const { return 2 * (hidden + 1); }
  LOCKSTEP_PORTABLE int group_start(int group) const {
    return group % 2 == 0 ? layers[group / 2].offset : layers[group / 2].biases();
  }
  LOCKSTEP_PORTABLE int group_end(int group) const {
    return group % 2 == 0 ? layers[group / 2].biases() : layers[group / 2].end();
  }
};

// Its coordinates are the network's parameters, then the logarithms of the noise scales that are
// inferred, in standardised units, and then those of the groups' scales, if they are inferred.
struct BnnPosterior {
  BnnShape shape;
  double log_scales[2 * kBnnMostLayers];  // of each group's prior, or their means if inferred
  float precisions[2 * kBnnMostLayers];   // one over the squares of those scales
  int starts[2 * kBnnMostLayers];         // of the groups; past the last, the end of the parameters
  double scale_spread;                    // of their logarithms; 0 fixes them
  int noises;                             // that are inferred: one for each target, or none
  // In the targets' units: the noise's scale if it is fixed, and else that of its half-Cauchy
  // prior. 0 stands for each target's own unit.
  double noise;
  float noise_floor;  // in standardised units: the prior falls steeply below it

  LOCKSTEP_PORTABLE int group_of(int parameter) const {
    int group = -1;
    LOCKSTEP_UNROLL
    for (const int start : starts) group += static_cast<int>(parameter >= start);
    return group;
  }
  LOCKSTEP_PORTABLE int summed() const { return shape.parameters() + noises; }
  LOCKSTEP_PORTABLE int dimension() const {
    return summed() + (scale_spread > 0 ? shape.groups() : 0);
  }
  LOCKSTEP_PORTABLE double standard_noise(const BnnEvents& events, int target) const {
    return noise > 0 ? noise / events.units[target] : 1;
  }

  // The factor on an output's error: one over the noise's variance, or 1 for a classifier.
  template <class Real>
  LOCKSTEP_PORTABLE Real precision(const BnnEvents& events, const float* x, int output) const {
    if (events.head != Head::kRegression) return 1;
    if (noises > 0) return exponential(-2 * static_cast<Real>(x[shape.parameters() + output]));
    const auto scale = static_cast<Real>(standard_noise(events, output));
    return 1 / (scale * scale);
  }

  // The factor on a tally in the negative log likelihood.
  LOCKSTEP_PORTABLE double tally_factor(const BnnEvents& events, const float* x, int tally) const {
    return events.head == Head::kRegression ? precision<double>(events, x, tally) / 2 : 1;
  }
};

// For one event, or one in each lane. Sets the tallies to the weighted squared errors, or to the
// weighted cross-entropy, and replaces the outputs with the slopes of the negative log likelihood.
template <class Math, class T, class Targets>
LOCKSTEP_PORTABLE void weigh_errors(Head head, OutputsOf<T> outputs, Targets targets, T weight,
                                    const float* precisions, OutputsOf<T> tallies) {
  if (head == Head::kRegression) {
    for (int k = 0; k < outputs.count; ++k) {
      const T error = outputs[k] - targets[k];
      tallies[k] = weight * error * error;
      outputs[k] = weight * error * precisions[k];
    }
    return;
  }
  const LossOf<T> loss{LossKind::kCrossEntropy, T{}};
  tallies[0] = weight * loss.template differentiate<Math>(head, outputs, targets);
  for (int k = 0; k < outputs.count; ++k) outputs[k] *= weight;
}

}  // namespace lockstep::kernels
