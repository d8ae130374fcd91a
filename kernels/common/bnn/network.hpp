// This header describes a Bayesian network and its events as plain data that every back end reads.
#pragma once

#include "kernels/common/bnn/noise.hpp"
#include "kernels/common/mlp/activation.hpp"
#include "kernels/common/mlp/loss.hpp"

namespace lockstep::kernels {

constexpr int kBnnMaxHidden = 3;
constexpr int kBnnMaxLayers = kBnnMaxHidden + 1;

// Events lie in chunks, and a chunk has a row of kBnnChunk floats for each input, then a row of
// ones, one for each target, and one of weights. Events of weight 0 fill the last pair of chunks.
constexpr int kBnnChunk = 128;
constexpr int kBnnChunkPair = 2 * kBnnChunk;

struct BnnEvents {
  const float* chunks;
  const double* units;  // Each target of a regression is standardised by its unit.
  int count, inputs, targets;
  Head head;
  double weight_unit;   // A stored weight of 1 stands for this weight, and none is larger.
  double total_weight;  // in the original weights

  LOCKSTEP_PORTABLE int rows() const { return inputs + targets + 2; }
  LOCKSTEP_PORTABLE int target_row() const { return inputs + 1; }
  LOCKSTEP_PORTABLE int weight_row() const { return rows() - 1; }
  LOCKSTEP_PORTABLE int padded_count() const { return round_up(count, kBnnChunkPair); }
  LOCKSTEP_PORTABLE const float* at(int event, int row = 0) const {
    return row_of(chunks, event / kBnnChunk, rows() * kBnnChunk) + row * kBnnChunk +
           event % kBnnChunk;
  }
  // The likelihood is made of this many loss sums over the events.
  LOCKSTEP_PORTABLE int loss_count() const { return head == Head::kRegression ? targets : 1; }
};

// A layer's parameters are a row of outputs for each input, and then the biases.
struct BnnLayer {
  int inputs, outputs;
  int offset;

  LOCKSTEP_PORTABLE int biases() const { return offset + inputs * outputs; }
  LOCKSTEP_PORTABLE int end() const { return biases() + outputs; }
};

struct BnnShape {
  BnnLayer layers[kBnnMaxLayers];
  int hidden;  // This count of hidden layers is also the index of the output layer.
  Activation activation;

  LOCKSTEP_PORTABLE int last() const { return lesser(greater(hidden, 0), kBnnMaxHidden); }
  LOCKSTEP_PORTABLE const BnnLayer& output_layer() const { return layers[last()]; }
  LOCKSTEP_PORTABLE int parameters() const { return output_layer().end(); }
  // A group shares one prior scale. Each layer's weights are a group, and so are its biases.
  LOCKSTEP_PORTABLE int groups() const { return 2 * (hidden + 1); }
  LOCKSTEP_PORTABLE int group_start(int group) const {
    return group % 2 == 0 ? layers[group / 2].offset : layers[group / 2].biases();
  }
  LOCKSTEP_PORTABLE int group_end(int group) const {
    return group % 2 == 0 ? layers[group / 2].biases() : layers[group / 2].end();
  }
};

// The coordinates are the network's parameters, then the logarithms of the inferred noise scales,
// in standardised units, and then those of the groups' scales, if they are inferred.
struct BnnPosterior {
  BnnShape shape;
  double
      log_scales[2 * kBnnMaxLayers];    // These are the priors' scales, or their means if inferred.
  float precisions[2 * kBnnMaxLayers];  // Each is 1 / scale^2.
  int starts[2 * kBnnMaxLayers];        // The groups start here, and spare entries hold the end.
  double scale_spread;  // The log scales have this standard deviation; 0 fixes them.
  int noises;           // One noise is inferred for each target, or none is.
  // This is the noise's scale if it is fixed, and else that of its half-Cauchy prior, in the
  // targets' units. 0 stands for each target's own unit.
  double noise;
  float noise_floor;  // The prior falls steeply below this, in standardised units.
  // If this is used, the outputs are the targets' means and then their scales, and `noises` is 0.
  VaryingNoise varying;

  LOCKSTEP_PORTABLE bool has_constant_noise(const BnnEvents& events) const {
    return events.head == Head::kRegression && !varying.is_used;
  }
  LOCKSTEP_PORTABLE int group_of(int parameter) const {
    int group = -1;
    LOCKSTEP_UNROLL
    for (const int start : starts) group += static_cast<int>(parameter >= start);
    return group;
  }
  LOCKSTEP_PORTABLE int likelihood_dimension() const { return shape.parameters() + noises; }
  LOCKSTEP_PORTABLE int dimension() const {
    return likelihood_dimension() + (scale_spread > 0 ? shape.groups() : 0);
  }
  LOCKSTEP_PORTABLE double standard_noise(const BnnEvents& events, int target) const {
    return noise > 0 ? noise / events.units[target] : 1;
  }

  // Returns the factor on an output's error: one over a constant noise's variance, or else 1.
  template <class Real>
  LOCKSTEP_PORTABLE Real precision(const BnnEvents& events, const float* x, int output) const {
    if (!has_constant_noise(events)) return 1;
    if (noises > 0) return exponential(-2 * static_cast<Real>(x[shape.parameters() + output]));
    const auto scale = static_cast<Real>(standard_noise(events, output));
    return 1 / (scale * scale);
  }

  // Returns the factor on a loss sum in the negative log likelihood.
  LOCKSTEP_PORTABLE double loss_factor(const BnnEvents& events, const float* x, int loss) const {
    return has_constant_noise(events) ? precision<double>(events, x, loss) / 2 : 1;
  }
};

// Sets `losses` to the weighted squared errors or negative log likelihoods, and replaces the
// outputs with the gradient of the latter. T holds one event, or one in each SIMD lane.
template <class Math, class T, class Targets>
LOCKSTEP_PORTABLE void differentiate_nll(Head head, const VaryingNoise& noise,
                                         OutputSpanOf<T> outputs, Targets targets, T weight,
                                         const float* precisions, OutputSpanOf<T> losses) {
  if (noise.is_used) {
    for (int k = 0, count = outputs.count / 2; k < count; ++k) {
      const auto terms = noise.differentiate<Math, T>(outputs[k], outputs[count + k], targets[k]);
      losses[k] = weight * terms.nll;
      outputs[k] = weight * terms.by_mean;
      outputs[count + k] = weight * terms.by_scale;
    }
    return;
  }
  if (head == Head::kRegression) {
    for (int k = 0; k < outputs.count; ++k) {
      const T error = outputs[k] - targets[k];
      losses[k] = weight * error * error;
      outputs[k] = weight * error * precisions[k];
    }
    return;
  }
  const LossOf<T> loss{LossKind::kCrossEntropy, T{}};
  losses[0] = weight * loss.template differentiate<Math>(head, {}, outputs, targets);
  for (int k = 0; k < outputs.count; ++k) outputs[k] *= weight;
}

}  // namespace lockstep::kernels
