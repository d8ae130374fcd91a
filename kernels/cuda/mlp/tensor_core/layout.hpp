// Where a tensor-core network lives in shared memory. Offsets are in bytes.
//
// Products work on tiles of 16 x 16 float16 values. A strip is 16 units of a layer.
//
// Panel:   a matrix, stored in pieces of 8 columns. A piece has 16 bytes of each row in turn, which
//          is a layout that tensor cores can read in both orientations.
// Rows:    a panel with a row for each event of a chunk. Its columns are every layer's deltas, the
//          hidden layers' values, and one or two buffers of records.
// Weights: a panel for each layer, with a row for each unit and a column for each input.
// Biases:  a single piece with a row for each unit, which is multiplied with a piece of ones.
#pragma once

#include "kernels/common/mlp/job.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels {

constexpr int kTileSide = 16;
constexpr int kTileBytes = 2 * kTileSide * kTileSide;
constexpr int kPieceRowBytes = 16;
constexpr int kRowTileBytes = kTileSide * kPieceRowBytes;  // within a piece
constexpr int kWarpgroupWarps = 4;                         // a group multiplies 64 rows at once
constexpr int kMaxRowTiles = kWarpgroupWarps;
constexpr int kCellsBytes = 4 * kTileSide * kTileSide;      // a tile in float32
constexpr int kStateBytes = 3 * kCellsBytes;                // master weights and both moments
constexpr int kLogitStride = kMaxRowTiles * kTileSide + 4;  // floats; the 4 avoid bank conflicts

// The scratch in device memory has room for every tile's state, then its partial gradient, then
// its float16 weights.
constexpr int kScratchBytesPerTile = kStateBytes + kCellsBytes + kTileBytes;

LOCKSTEP_PORTABLE int strips_of(int width) { return divide_up(width, kTileSide); }

// The extra row puts the pieces of one record in different banks.
LOCKSTEP_PORTABLE constexpr int piece_bytes_of(int row_tiles) {
  return row_tiles * kRowTileBytes + kPieceRowBytes;
}

// One event in device memory: its inputs as float16, then its weight and targets as float32.
struct RecordLayout {
  int labels, bytes;
  int stride;  // between events: whole sectors

  LOCKSTEP_PORTABLE static RecordLayout of(const EventView& events) {
    const int labels = 2 * padded(events.input_count);
    const int bytes = labels + round_up(4 * (1 + events.target_count), kPieceRowBytes);
    return {labels, bytes, round_up(bytes, 32)};
  }
};

struct TensorCoreLayer {
  int input_strips, output_strips;
  int inputs, weights;
  int deltas, values;  // the values are the next layer's inputs
  int biases;
};

// One part's work in one layer of a pass. It multiplies `depth` strips of the rows with weights,
// for the sums of `strips` strips. Here and in a task, places are addresses and not offsets.
struct alignas(16) LayerGemm {
  uint32_t left, weights;
  int weight_piece_bytes, depth, strips;
  uint32_t deltas, values, biases;  // of the first of those
};

// Up to four neighbouring weight tiles, whose gradient a group finds in one product.
struct TileQuad {
  int unit_strip, input_strip;  // of the first
  int tiles;
  bool transposed;  // they follow each other by input, and not by unit

  // Whole quads cover a layer but for a corner of at most 3 x 3 tiles.
  LOCKSTEP_PORTABLE static int count_in(const Layer& layer) {
    const int units = strips_of(layer.outputs);
    const int inputs = strips_of(layer.inputs);
    return units / 4 * inputs + units % 4 * (inputs / 4) + lesser(units % 4, inputs % 4);
  }

  LOCKSTEP_PORTABLE static TileQuad at(const Layer& layer, int index) {
    const int inputs = strips_of(layer.inputs);
    const int extra_units = strips_of(layer.outputs) % 4;
    const int extra_inputs = inputs % 4;
    const int unit = strips_of(layer.outputs) - extra_units;
    const int input = inputs - extra_inputs;
    if (index < unit / 4 * inputs) return {index / inputs * 4, index % inputs, 4, false};
    index -= unit / 4 * inputs;
    if (index < input / 4 * extra_units) {
      return {unit + index % extra_units, index / extra_units * 4, 4, true};
    }
    index -= input / 4 * extra_units;
    if (extra_units >= extra_inputs) return {unit, input + index, extra_units, false};
    return {unit + index, input, extra_inputs, true};
  }
};

// A warp's part in one quad.
struct alignas(16) GradientTask {
  uint32_t left, right;  // the quad's operands: deltas and inputs, or the reverse if turned
  uint32_t weights;
  int weight_piece_bytes;  // negative if turned, and 0 if the quad has no tile for this warp
};

struct alignas(16) BiasState {
  float value, first, second, gradient;
};

// What a kernel is compiled for.
enum class TensorCoreKind : int {
  kOffChip,      // the float16 weights are in device memory
  kShortChunks,  // of one or two row tiles
  kWholeChunks,
  kChained,  // whole chunks of a narrow network, whose passes stay in one group's registers
};

// Chained passes have code for each sequence of hidden widths, so they take few: up to three
// layers, of which the first two may be wide.
constexpr int kChainLayers = 3;
constexpr int kWideChainLayers = 2;
constexpr int kNarrowStrips = 2;
constexpr int kWideStrips = 4;

// So many warps share a multiprocessor's registers.
LOCKSTEP_PORTABLE constexpr int resident_warps(TensorCoreKind kind) {
  return kind == TensorCoreKind::kChained ? 2 * kWarpgroupWarps : kMaxWarps;
}

// Each warp has room there for the state of so many tiles.
LOCKSTEP_PORTABLE constexpr int register_tiles(TensorCoreKind kind) {
  if (kind == TensorCoreKind::kOffChip) return 2;
  return kind == TensorCoreKind::kChained ? 6 : 3;
}

struct TensorCorePlan {
  TensorCoreLayer layers[kMaxLayers];
  TensorCoreKind kind;
  int warps;      // one, two or four groups
  int row_tiles;  // in a chunk: 1, 2 or 4
  int part_bits;  // 2^this warps share one
  int quads;
  int strips;        // of deltas, with which the rows start at offset 0
  int labels;        // in the rows
  int buffer_bytes;  // from the first buffer to the second, or 0 if there is only one
  int ones, bias_states, gemms, logits;
  int tasks, task_bytes;  // there is a table for each buffer; as with those, the step may be 0
  // As many tiles as there is room for; the others use the scratch.
  int partials, partial_tiles;  // the gradient of a batch that takes several chunks
  int spill, spill_tiles;       // state beyond the registers
  int bytes;

  LOCKSTEP_PORTABLE int blocks_per_sm() const { return resident_warps(kind) / warps; }
  LOCKSTEP_PORTABLE int tiles_beyond_registers() const {
    return greater(0, quads * kWarpgroupWarps - warps * register_tiles(kind));
  }
};

}  // namespace lockstep::kernels
