// This file is the boundary between the BNN kernels and their host code.
#pragma once

#include "kernels/common/bnn/network.hpp"
#include "kernels/common/hmc/sampler.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

constexpr int kBnnThreads = kBnnChunkPair;
constexpr int kBnnWarps = kBnnThreads / kWarpSize;

// The events are cut into parts by their number alone, and the parts' sums are added in order.
struct BnnParts {
  static constexpr int kMinEvents = 1024;
  static constexpr int kMaxParts = 128;

  int events, count;  // Each of the `count` parts but the last has `events`.
  int end;            // This counts all events and their padding.

  LOCKSTEP_PORTABLE static BnnParts of(int events) {
    const int each =
        round_up(greater(divide_up(events, kMaxParts), int{kMinEvents}), kBnnChunkPair);
    return {each, divide_up(events, each), round_up(events, kBnnChunkPair)};
  }
};

// A variant is a tensor-core kernel's largest network. Its slots are matrices of 16 x 8 weights:
//
//   first layer      [tile][group of inputs, the bias among them]
//   later hidden     [layer][tile][group of the units below, and one more for the bias]
//   output           [tile]
//   one              for the output's biases and the losses
//   --- the gradient has the slots above ---
//   later hidden     [layer][tile below][group], transposed
//   output           [tile], transposed
struct BnnVariant {
  static constexpr int kGroup = 8;
  static constexpr int kTile = 16;

  int groups;  // This counts groups of inputs, and is even.
  int tiles, hidden;
  int blocks_per_sm = 1;

  // Such a network has registers for its weights, and for a second tile of events.
  LOCKSTEP_PORTABLE constexpr bool is_small() const { return tiles == 1 && hidden == 1; }

  LOCKSTEP_PORTABLE constexpr int groups_in(int layer) const {
    return layer == 0 ? groups : 2 * tiles + 1;
  }
  LOCKSTEP_PORTABLE constexpr int forward(int layer, int tile = 0, int group = 0) const {
    const int before = layer == 0 ? 0 : tiles * (groups + (layer - 1) * groups_in(1));
    return before + tile * groups_in(layer) + group;
  }
  LOCKSTEP_PORTABLE constexpr int output(int tile) const { return forward(hidden) + tile; }
  LOCKSTEP_PORTABLE constexpr int loss_slot() const { return output(tiles); }
  LOCKSTEP_PORTABLE constexpr int summed() const { return loss_slot() + 1; }
  LOCKSTEP_PORTABLE constexpr int backward(int layer, int tile = 0, int group = 0) const {
    return summed() + ((layer - 1) * tiles + tile) * 2 * tiles + group;
  }
  LOCKSTEP_PORTABLE constexpr int output_transposed(int tile) const {
    return backward(hidden) + tile;
  }
  LOCKSTEP_PORTABLE constexpr int slots() const { return output_transposed(tiles); }

  // Shared memory holds each slot's operands, its running totals, two batches of each warp's sums,
  // and each slot's indices. Large variants have shorter batches, to fit every GPU.
  LOCKSTEP_PORTABLE constexpr int batch() const {
    const int spare =
        kMinMixedSharedBytes - kStaticSharedBytes - sums_at() - slots() * kWarpSize * 8;
    const int fitting = spare / (2 * kBnnThreads * 16);
    const int wanted = summed() < kBnnWarps ? summed() : kBnnWarps;
    return fitting < wanted ? fitting : wanted;
  }
  LOCKSTEP_PORTABLE constexpr int totals_at() const { return slots() * kWarpSize * 16; }
  LOCKSTEP_PORTABLE constexpr int sums_at() const {
    return totals_at() + summed() * kWarpSize * 16;
  }
  LOCKSTEP_PORTABLE constexpr int indices_at() const {
    return sums_at() + 2 * batch() * kBnnThreads * 16;
  }
  LOCKSTEP_PORTABLE constexpr int shared_bytes() const {
    return indices_at() + slots() * kWarpSize * 8;
  }
};

// A network takes the first variant that holds it.
constexpr BnnVariant kBnnVariants[] = {{4, 1, 1, 2}, {4, 2, 1, 2}, {4, 1, 3, 2}, {8, 4, 1},
                                       {4, 2, 3},    {16, 1, 3},   {8, 2, 3}};
constexpr int kFp32Variant = sizeof kBnnVariants / sizeof(BnnVariant);

// These are the float32 pass's offsets, in floats from the start of its work area.
struct BnnFp32Layout {
  // Rows of these two are padded to a multiple of 4.
  int weights[kBnnMaxLayers], transposed[kBnnMaxLayers];
  int precisions;
  // A row is kBnnChunk events. Each chunk of a pair has `half` floats of rows.
  int values[kBnnMaxLayers], deltas[kBnnMaxLayers], losses, half;
  int sums;
  int floats;

  LOCKSTEP_PORTABLE static BnnFp32Layout of(const BnnShape& shape, bool differentiates) {
    BnnFp32Layout layout{};
    const auto take = [&](int floats) {
      return (layout.floats += round_up(floats, 4)) - round_up(floats, 4);
    };
    const int outputs = shape.output_layer().outputs;
    for (int l = 0; l <= shape.hidden; ++l) {
      const BnnLayer& layer = shape.layers[l];
      layout.weights[l] = take((layer.inputs + 1) * round_up(layer.outputs, 4));
      if (differentiates && l > 0) {
        layout.transposed[l] = take(layer.outputs * round_up(layer.inputs, 4));
      }
    }
    layout.precisions = take(outputs);
    if (differentiates) layout.sums = take(shape.parameters() + outputs);
    const int rows = layout.floats;
    for (int l = 0; l <= shape.hidden; ++l) {
      const int units = shape.layers[l].outputs;
      layout.deltas[l] = layout.values[l] = take((units + 1) * kBnnChunk);
      if (differentiates && l < shape.hidden) layout.deltas[l] = take(units * kBnnChunk);
    }
    layout.losses = take(outputs * kBnnChunk);
    layout.half = layout.floats - rows;
    take(layout.half);
    return layout;
  }
};

// An array is in shared memory, or else in the block's scratch in device memory.
struct BufferLocation {
  bool on_chip;
  int offset;  // in bytes
};

struct BnnPlan {
  BnnPosterior posterior;
  BnnFp32Layout layout;
  BufferLocation state, work;
};

// This packs a float with the number of the exchange that it belongs to.
using TaggedWord = unsigned long long;

struct BnnLaunch {
  BnnEvents events;
  BnnParts parts;
  const uint32_t* records;  // Only the tensor-core kernels read these.
  const BnnPlan* plans;
  const ChainJob* jobs;
  int job_count;
  std::byte* scratch;
  size_t scratch_bytes;  // per block
  int blocks_per_chain;
  TaggedWord* exchange_buffer;  // [chain][2][part][exchange_width], zeroed
  int exchange_width;
};

struct BnnRecordsLaunch {
  BnnEvents events;
  uint32_t* records;

  // Counts the groups of inputs, including the 1 that stands for the bias.
  LOCKSTEP_PORTABLE static int groups_of(const BnnEvents& events) {
    return divide_up(events.inputs + 1, int{BnnVariant::kGroup});
  }
  LOCKSTEP_PORTABLE static int pairs_of(const BnnEvents& events) {
    return divide_up(groups_of(events), 2);
  }
  LOCKSTEP_PORTABLE size_t words() const {
    return static_cast<size_t>(events.padded_count()) * pairs_of(events) * BnnVariant::kGroup;
  }
};

using BnnKernel = Kernel<BnnLaunch>;

// `variant` is an index into kBnnVariants, or kFp32Variant.
BnnKernel bnn_kernel(int variant);
// Returns variant 0, compiled for blocks that have a multiprocessor's registers to themselves.
BnnKernel one_block_bnn_kernel();
Kernel<BnnRecordsLaunch> bnn_records_kernel();  // It takes any grid.

}  // namespace lockstep::kernels::cuda
