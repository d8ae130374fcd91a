// This file lays out the buffers of a network that trains a layer at a time. They are all in device
// memory, so a network of any size fits, and any block can do any part of a step.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels::cuda {

// A strip is the part of a matrix that a warp takes at once.
constexpr int kStripRows = 32;
constexpr int kStripColumns = kPadding;
constexpr int kWeightStripColumns = 32;  // The update takes strips of the transposed shape.

// A block computes a tile of a product. In float32, its sides are at most the smaller of these.
constexpr int kSmallTile = 64;
constexpr int kMaxTile = 256;

// A block orthogonalises a layer by itself if its sides are within these. It pads the shorter to a
// power of two, and takes the longer in panels.
constexpr int kMaxShortSide = 256;
constexpr int kMaxLongSide = 1024;
constexpr int kPanelBytes = 32 << 10;

constexpr int kMinChunkRows = 512;  // Validation takes whole chunks, however short a batch is.
constexpr int kMaxLayerwiseRows = 8192;

// A block's shared memory holds its tasks, some columns of Muon's Gram matrix in mixed precision,
// its state and a work area, in that order. The scoring of an epoch sorts in front of the state.
// FusedPlan says what the fused kernel keeps there.
constexpr int kTasksBytes = 11 << 10;
constexpr int kSharedGramBytes = 16 << 10;
constexpr int kLayerwiseStateBytes = 2048;

LOCKSTEP_PORTABLE constexpr int state_start(bool mixed_precision) {
  return kTasksBytes + (mixed_precision ? kSharedGramBytes : 0);
}

LOCKSTEP_PORTABLE constexpr int work_area_start(bool mixed_precision) {
  return state_start(mixed_precision) + kLayerwiseStateBytes;
}

LOCKSTEP_PORTABLE int whole_strips(int rows) { return round_up(rows, kStripRows); }

// Returns the rows or columns that shared memory keeps for a side of up to kMaxTile.
LOCKSTEP_PORTABLE int padded_side(int side) {
  if (side <= kSmallTile) return kSmallTile;
  return side <= 2 * kSmallTile ? 2 * kSmallTile : kMaxTile;
}

// Unless stated, the members are byte offsets into the job's working memory, of Matrix operands.
struct LayerwiseLayout {
  struct Layer {
    size_t inputs, weights;
    size_t deltas;  // A hidden layer's first hold its units' derivatives.
    // Only Muon has these. The squares are a float for each strip of the weights. A block that
    // orthogonalises by itself has no Gram matrix or factor here, and the second direction holds
    // the panels for which its shared memory has no room.
    size_t directions[2], gram, factor, squares;
  };

  Layer layers[kMaxLayers];
  size_t events;      // int [rows]
  size_t losses;      // double [rows]; each is a sum over an epoch's chunks.
  size_t logits;      // float [rows][padded(outputs)]
  size_t gradient;    // It holds floats that are laid out like the weights, up to any table.
  size_t table_sums;  // It holds the table's gradient in fixed point, as 64-bit integers.
  // The vectors are each layer's biases, and then the embedding up to its table. Each strip of a
  // chunk's rows has a row of floats with its part of their gradient.
  size_t vector_sums;
  int vector_starts[kMaxLayers + 1], vector_size;
  int rows, trained_rows;  // A chunk has at most so many events, and fewer in short batches.
  // These have a bit for each layer that Muon trains, in one block or in phases of the whole group.
  unsigned muon_in_a_block, muon_in_phases;
  size_t bytes;

  LOCKSTEP_PORTABLE static LayerwiseLayout of(const MlpJob& job, const MlpProblem& problem) {
    const MlpShape& shape = job.shape;
    const int batch = lesser(job.config.batch_size, problem.train.count);
    LayerwiseLayout layout{};
    layout.rows = whole_strips(
        lesser(lesser(greater(job.config.batch_size, int{kMinChunkRows}), int{kMaxLayerwiseRows}),
               greater(batch, problem.validation.count)));
    const int trained_rows = layout.trained_rows = lesser(whole_strips(batch), layout.rows);
    const auto take = [&](size_t size) {
      const size_t start = layout.bytes;
      layout.bytes += round_up<size_t>(size, 256);
      return start;
    };
    const auto matrix = [&](int rows, int columns) {
      return take(size_t{problem.mixed_precision ? 2U : 4U} * whole_strips(rows) *
                  whole_strips(columns));
    };
    for (int l = 0; l < shape.depth; ++l) {
      const auto [inputs, outputs, offset] = shape.layers[l];
      Layer& layer = layout.layers[l];
      layer = {matrix(layout.rows, inputs), matrix(inputs, outputs), matrix(trained_rows, outputs)};
      layout.vector_starts[l + 1] = layout.vector_starts[l] + padded(outputs);
      if (!job.config.uses_muon || l == shape.last()) continue;
      layer.squares = take(sizeof(float) * strips_in(shape.layers[l]));
      layer.directions[0] = matrix(inputs, outputs);
      const int side = lesser(inputs, outputs);
      const int length = greater(inputs, outputs);
      if (problem.mixed_precision && side <= kMaxShortSide && length <= kMaxLongSide) {
        layout.muon_in_a_block |= 1U << l;
        layer.directions[1] = take(round_up(2 * padded_side(side) * length, int{kPanelBytes}));
      } else {
        layout.muon_in_phases |= 1U << l;
        layer.directions[1] = matrix(inputs, outputs);
        layer.gram = matrix(side, side);
        layer.factor = matrix(side, side);
      }
    }
    layout.vector_size = layout.vector_starts[shape.depth] + shape.size_without_table() -
                         shape.layers[shape.last()].end();
    layout.events = take(sizeof(int) * layout.rows);
    layout.losses = take(sizeof(double) * layout.rows);
    layout.logits = take(sizeof(float) * trained_rows * shape.layers[shape.last()].stride());
    layout.gradient = take(sizeof(float) * shape.size_without_table());
    layout.table_sums = take(sizeof(int64_t) * shape.embedding.levels * shape.embedding.width);
    layout.vector_sums = take(sizeof(float) * layout.vector_size * (trained_rows / kStripRows));
    return layout;
  }

  LOCKSTEP_PORTABLE static int strips_in(const MlpLayer& layer) {
    return whole_strips(layer.inputs) * whole_strips(layer.outputs) / (kStripRows * kStripColumns);
  }
};

}  // namespace lockstep::kernels::cuda
