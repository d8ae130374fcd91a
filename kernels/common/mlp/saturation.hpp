// The share of hidden units that are saturated or dead: nearly flat on nearly every probe event.
#pragma once

#include "kernels/common/mlp/dense_network.hpp"

namespace lockstep::kernels {

constexpr int kProbeEvents = 256;
constexpr float kFlatSlope = 0.01F;
constexpr float kFlatShare = 0.95F;

// Scratch for a DenseNetwork: its buffers, then its gradient.
template <int kRows>
LOCKSTEP_PORTABLE size_t dense_scratch_floats(const Shape& shape) {
  return static_cast<size_t>(DenseLayout<kRows>::of(shape).size) + shape.size();
}

// Needs dense_scratch_floats of scratch, and counts where the bias gradients would go.
template <class Team>
LOCKSTEP_PORTABLE void measure_saturation(Team& team, const EventView& events, const MlpJob& job) {
  constexpr int kRows = Team::kChunkRows;
  const Shape& shape = job.shape;
  const Shuffle shuffle = Shuffle::of_epoch(job.recipe.key, 0, events.count);
  const int probes = lesser(kProbeEvents, events.count);
  float* flat = job.scratch + DenseLayout<kRows>::of(shape).size;

  DenseForward<Team> network(team, shape, job.best_weights, job.scratch);
  for (int start = 0; start < probes; start += kRows) {
    const int rows = lesser(kRows, probes - start);
    network.forward(network.gather(events, shuffle, start, rows), rows, [&](int l) {
      const Layer& layer = shape.layers[l];
      team.for_each(layer.outputs, [&](int unit) {
        float count = start == 0 ? 0 : flat[layer.biases() + unit];
        for (int row = 0; row < rows; ++row) {
          count += fabsf(network.deltas(l)[row * layer.stride() + unit]) < kFlatSlope ? 1.0F : 0.0F;
        }
        flat[layer.biases() + unit] = count;
      });
    });
  }

  int units = 0;
  double saturated = 0;
  for (int l = 0; l + 1 < shape.depth; ++l) {
    const Layer& layer = shape.layers[l];
    units += layer.outputs;
    for (int unit = team.rank(); unit < layer.outputs; unit += team.size()) {
      saturated += flat[layer.biases() + unit] >= kFlatShare * static_cast<float>(probes) ? 1 : 0;
    }
  }
  saturated = team.sum(saturated);
  if (team.leads()) {
    job.progress->saturated_share = static_cast<float>(saturated / greater(units, 1));
  }
}

}  // namespace lockstep::kernels
