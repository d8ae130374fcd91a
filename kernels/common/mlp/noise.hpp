// This header draws initial weights and dropout masks. They depend on the seed, the replicate and
// the position in the network or the epoch, so every back end draws the same ones.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

// Weights are uniform with variance init_scale^2 / inputs, doubled before relu and silu (He et al.,
// 2015). Hidden biases are drawn like weights, which breaks the symmetry of even activations.
template <class Team>
LOCKSTEP_PORTABLE void draw_initial_weights(Team& team, const MlpJob& job) {
  const Activation activation = job.shape.activation;
  for (int l = 0; l < job.shape.depth; ++l) {
    const Layer layer = job.shape.layers[l];
    const bool hidden = l + 1 < job.shape.depth;
    const bool one_sided = activation == Activation::kRelu || activation == Activation::kSilu;
    const float variance = (hidden && one_sided ? 2.0F : 1.0F) / static_cast<float>(layer.inputs);
    const float limit = job.recipe.init_scale * sqrtf(3 * variance);
    team.for_each((layer.inputs + (hidden ? 1 : 0)) * layer.outputs, [&](int index) {
      const int input = index / layer.outputs;
      const int unit = index % layer.outputs;
      const uint32_t row = input == layer.inputs ? ~0U : input;
      const uint32_t bits = draw(job.recipe.key, Stream::kWeights, unit, row, l).word[0];
      const float signed_unit = static_cast<float>(static_cast<int32_t>(bits)) * 0x1p-31F;
      job.weights[layer.offset + input * layer.stride() + unit] = limit * signed_unit;
    });
  }
}

// One draw serves two neighbouring units for four events that lie eight apart, which is what one
// lane holds of a tensor-core accumulator.
struct Dropout {
  static constexpr int kSpan = 32;  // in events
  static constexpr int kSpacing = 8;

  Key key;
  uint32_t threshold;  // A unit is kept if its 16 bits reach this.
  float scale;         // Kept units are multiplied by this.
  int epoch;

  LOCKSTEP_PORTABLE static Dropout of_epoch(const Recipe& recipe, int epoch) {
    return {recipe.key, static_cast<uint32_t>(recipe.dropout * 65536), 1 / (1 - recipe.dropout),
            epoch};
  }

  // `position` is an event's index in the epoch, and among the first kSpacing of a span; spans
  // start at the batch's first event. Word j is for position + j * kSpacing: its low half is for
  // unit 2 * pair and its high half for the next.
  LOCKSTEP_PORTABLE Words bits(int layer, int position, int pair) const {
    return draw(key, Stream::kDropout, pair * (kMaxLayers + 1) + layer, position, epoch);
  }

  // Returns `scale` for one unit of one event, or 0 if it is dropped. It costs a whole draw.
  LOCKSTEP_PORTABLE float factor(int layer, int unit, int position, int batch_start) const {
    const int j = (position - batch_start) % kSpan / kSpacing;
    const Words drawn = bits(layer, position - j * kSpacing, unit >> 1);
    const uint32_t early = j == 0 ? drawn.word[0] : drawn.word[1];
    const uint32_t late = j == 2 ? drawn.word[2] : drawn.word[3];
    const uint32_t word = j < 2 ? early : late;
    return (word >> (unit & 1) * 16 & 0xFFFF) >= threshold ? scale : 0.0F;
  }
};

}  // namespace lockstep::kernels
