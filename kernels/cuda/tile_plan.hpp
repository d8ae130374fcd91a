// Where a tensor-core network lives in shared memory.
//
// A tile is 16 x 16 float16 values in 512 bytes: four 8 x 8 matrices in the order top left, bottom
// left, top right, bottom right. ldmatrix then reads it at tile + 16 * lane without bank conflicts,
// and the tiles of a product lie at constant offsets. A strip is four tiles: 64 events x 16 units.
// A layer's weights are tiles of 16 inputs x 16 outputs, ordered by output, then input.
#pragma once

#include "kernels/common/mlp/job.hpp"
#include "kernels/cuda/block_limits.hpp"

namespace lockstep::kernels {

constexpr int kTileSide = 16;
constexpr int kTileBytes = 512;
constexpr int kStripRows = 64;
constexpr int kStripBytes = 4 * kTileBytes;
constexpr int kTileFloats = kTileSide * kTileSide;
constexpr int kTileStateBytes = 3 * 4 * kTileFloats;  // master weights and both moments
constexpr int kRegisterTiles = 3;                     // per warp: 72 of a thread's 128 registers
constexpr int kLogitStride = kStripRows + 4;          // floats; the 4 avoid bank conflicts

// Offsets are in bytes.
struct alignas(16) TileLayer {
  int input_tiles, output_tiles;
  int weights, inputs;
  int values;  // the next layer's inputs
  int deltas, biases;
  int width;
};

// The operands of a weight tile's gradient.
struct alignas(8) TileOperands {
  int inputs, deltas;
};

// A bias and what the optimiser keeps for it. Its value is apart, where the forward pass reads it.
struct BiasState {
  float first, second, gradient;
};

struct TilePlan {
  TileLayer layers[kMaxLayers];
  int warps, tiles, bias_tiles;
  int input_bytes;  // of one of the two input buffers
  int weights, deltas, biases, bias_states, operands, logits;
  int labels, label_bytes;  // two buffers of [event][weight, targets]
  int spill, spill_tiles;   // optimiser state beyond the registers; what is left goes off chip
  int bytes;                // more than the capacity if the network does not fit

  LOCKSTEP_PORTABLE static TilePlan of(const Shape& shape, int targets, int capacity) {
    TilePlan plan{};
    plan.bytes = capacity + 1;
    if (shape.size() > capacity / 2) return plan;  // also keeps the sums below within an int
    for (int l = 0; l < shape.depth; ++l) {
      TileLayer& layer = plan.layers[l];
      layer.width = shape.layers[l].outputs;
      layer.input_tiles = divide_up(shape.layers[l].inputs, kTileSide);
      layer.output_tiles = divide_up(layer.width, kTileSide);
      plan.tiles += layer.input_tiles * layer.output_tiles;
      plan.bias_tiles += layer.output_tiles;
    }
    plan.warps = 4;
    while (plan.warps < kMaxWarps && plan.warps * kRegisterTiles < plan.tiles) plan.warps *= 2;
    plan.place(shape, targets);

    const int beyond_registers = greater(0, plan.tiles - plan.warps * kRegisterTiles);
    plan.spill = plan.bytes;
    plan.spill_tiles =
        lesser(beyond_registers, greater(0, capacity - plan.bytes) / kTileStateBytes);
    plan.bytes = greater(plan.bytes + plan.spill_tiles * kTileStateBytes, sort_bytes(plan.warps));
    return plan;
  }

  // Device memory per tile: its optimiser state, then the gradient of a batch in progress.
  LOCKSTEP_PORTABLE size_t scratch_floats() const {
    return static_cast<size_t>(tiles) * 4 * kTileFloats;
  }

 private:
  LOCKSTEP_PORTABLE void place(const Shape& shape, int targets) {
    bytes = 0;
    const auto take = [&](int size) {
      return (bytes += round_up(size, 128)) - round_up(size, 128);
    };
    input_bytes = layers[0].input_tiles * kStripBytes;
    int inputs = take(2 * input_bytes);
    weights = take(tiles * kTileBytes);
    deltas = take(bias_tiles * kStripBytes);
    biases = take(bias_tiles * kTileSide * 4);
    int tile = 0;
    int strip = 0;
    for (int l = 0; l < shape.depth; ++l) {
      TileLayer& layer = layers[l];
      layer.weights = weights + tile * kTileBytes;
      layer.deltas = deltas + strip * kStripBytes;
      layer.biases = biases + strip * kTileSide * 4;
      layer.inputs = inputs;
      if (l + 1 < shape.depth) inputs = layer.values = take(layer.output_tiles * kStripBytes);
      tile += layer.input_tiles * layer.output_tiles;
      strip += layer.output_tiles;
    }
    bias_states = take(bias_tiles * kTileSide * static_cast<int>(sizeof(BiasState)));
    operands = take(2 * tiles * static_cast<int>(sizeof(TileOperands)));
    logits = take(layers[shape.last()].width * kLogitStride * 4);
    label_bytes = kStripRows * (1 + targets) * 4;
    labels = take(2 * label_bytes);
  }
};

}  // namespace lockstep::kernels
