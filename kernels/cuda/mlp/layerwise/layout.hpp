// This file lays out the buffers of a network that trains a layer at a time. They are all in device
// memory, so a network of any size fits, and any block can do any part of a step.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels::cuda {

// A strip is the part of a matrix that a warp takes at once.
constexpr int kStripRows = 32;
constexpr int kStripColumns = kPadding;

// A block computes a tile of a product, which has at most one of these two sides.
constexpr int kSmallTile = 64;
constexpr int kLargeTile = 128;

constexpr int kMinChunkRows = 512;  // Validation takes whole chunks, however short a batch is.
constexpr int kMaxLayerwiseRows = 8192;

LOCKSTEP_PORTABLE int whole_strips(int rows) { return round_up(rows, kStripRows); }

LOCKSTEP_PORTABLE int tiles_in(int rows, int columns, int tile) {
  return divide_up(rows, tile) * divide_up(columns, tile);
}

// Unless stated, the members are byte offsets into the job's working memory, of Matrix operands.
struct LayerwiseLayout {
  struct Layer {
    size_t inputs, weights;
    size_t deltas;  // A hidden layer's first hold its units' derivatives.
    // Only Muon has these. The squares are a float for each strip of the weights.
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
  // The weights of all layers, and Muon's directions and Gram matrices, have so many large tiles.
  int weight_tiles, direction_tiles, gram_tiles;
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
      return take(size_t{problem.mixed_precision ? 2U : 4U} * whole_strips(rows) * padded(columns));
    };
    for (int l = 0; l < shape.depth; ++l) {
      const auto [inputs, outputs, offset] = shape.layers[l];
      Layer& layer = layout.layers[l];
      layer = {matrix(layout.rows, inputs), matrix(inputs, outputs), matrix(trained_rows, outputs)};
      layout.vector_starts[l + 1] = layout.vector_starts[l] + padded(outputs);
      layout.weight_tiles += tiles_in(inputs, outputs, kLargeTile);
      if (!job.config.uses_muon || l == shape.last()) continue;
      const int side = lesser(inputs, outputs);
      layout.direction_tiles = layout.weight_tiles;
      layout.gram_tiles +=
          (tiles_in(side, side, kLargeTile) + divide_up(side, int{kLargeTile})) / 2;
      for (size_t& direction : layer.directions) direction = matrix(inputs, outputs);
      layer.gram = matrix(side, side);
      layer.factor = matrix(side, side);
      layer.squares = take(sizeof(float) * strips_in(shape.layers[l]));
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
    return divide_up(layer.inputs, kStripRows) * (layer.stride() / kStripColumns);
  }
};

}  // namespace lockstep::kernels::cuda
