// This file lays out a network that trains on one event at a time. Offsets are in floats.
#pragma once

#include "kernels/common/mlp/job.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

// Each variant is compiled for how much of the first layer a lane holds in registers.
struct OnlineVariant {
  int lanes;  // A network has this many lanes, so two tiny ones share a warp.
  int inputs, units;

  LOCKSTEP_PORTABLE constexpr int jobs_per_warp() const { return kWarpSize / lanes; }
  // The registers of a multiprocessor limit this.
  LOCKSTEP_PORTABLE constexpr int blocks_per_sm() const { return inputs * units > 24 ? 8 : 16; }
};

// The last variant keeps everything in shared memory.
constexpr OnlineVariant kOnlineVariants[] = {{16, 4, 1},  {16, 8, 1},  {16, 16, 1}, {32, 12, 1},
                                             {32, 12, 2}, {32, 24, 1}, {32, 24, 2}, {32, 40, 1},
                                             {32, 40, 2}, {32, 64, 1}, {32, 64, 2}, {32, 0, 0}};

// Plain SGD reads no moments, and a plain sum's last gradient can be computed again afterwards.
LOCKSTEP_PORTABLE bool needs_moments(const MlpJob& job) {
  return !job.config.optimizer.is_plain() || job.shape.neuron_input != NeuronInput::kSum;
}

LOCKSTEP_PORTABLE bool has_single_output(const MlpShape& shape) {
  return shape.depth == 2 && shape.layers[1].outputs == 1;
}

// Each job has two buffers of `events` rows. A row has the padded inputs, the weight and targets.
struct OnlineStage {
  static constexpr int kFloats = 768;  // A buffer has at most this many, or else one row.

  int labels, stride, events;

  LOCKSTEP_PORTABLE static OnlineStage of(const EventView& view, const OnlineVariant& variant) {
    OnlineStage stage{greater(round_up(view.input_count, 4), variant.inputs), 0, variant.lanes};
    stage.stride = stage.labels + round_up(1 + view.target_count, 4);
    while (stage.events > 1 && stage.events * stage.stride > kFloats) stage.events /= 2;
    return stage;
  }

  // The 4 extra floats put two jobs' rows in different banks.
  LOCKSTEP_PORTABLE int floats_per_job() const { return 2 * events * stride + 4; }
};

// A unit's weights lie together, an odd number of float4 apart from the next unit's.
struct alignas(16) OnlineLayer {
  int inputs, outputs, stride;
  int lane_bits;  // 2^lane_bits lanes share a unit.
  int weights, biases, values, deltas;
};

struct OnlineLayout {
  OnlineLayer layers[kMaxLayers];
  int terms;    // The inputs are stored here after the neuron input rule.
  int moments;  // This leads from a parameter to its first moment, and from there to its second.
  int floats;

  LOCKSTEP_PORTABLE static OnlineLayout of(const MlpJob& job, const EventView& events,
                                           const OnlineVariant& variant) {
    OnlineLayout layout{.floats = variant.jobs_per_warp() *
                                  OnlineStage::of(events, variant).floats_per_job()};
    if (variant.units > 0 && has_single_output(job.shape)) return layout;
    const auto take = [&](int count) {
      return (layout.floats += round_up(count, 4)) - round_up(count, 4);
    };
    layout.terms = take(events.input_count);
    for (int l = 0; l < job.shape.depth; ++l) {
      const MlpLayer& from = job.shape.layers[l];
      OnlineLayer& layer = layout.layers[l];
      layer = {from.inputs, from.outputs, 4 * (divide_up(from.inputs, 4) | 1)};
      while (from.outputs << layer.lane_bits <= kWarpSize / 2 &&
             4 << layer.lane_bits < from.inputs) {
        ++layer.lane_bits;
      }
      layer.values = take(from.outputs);
      layer.deltas = take(from.outputs);
    }
    const int parameters = layout.floats;
    for (int l = variant.units > 0 ? 1 : 0; l < job.shape.depth; ++l) {
      layout.layers[l].weights = take(layout.layers[l].outputs * layout.layers[l].stride);
      layout.layers[l].biases = take(layout.layers[l].outputs);
    }
    layout.moments = needs_moments(job) ? layout.floats - parameters : 0;
    take(2 * layout.moments);
    return layout;
  }
};

}  // namespace lockstep::kernels::cuda
