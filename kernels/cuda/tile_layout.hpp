// Where a tensor-core network lives in shared memory. Offsets are in bytes.
//
// Products work on tiles of 16 x 16 float16 values. A strip is 16 units of a layer.
//
// Rows:    each event of a chunk has one row: every layer's deltas and values, and then two
//          records, one in use and one on its way. A row is an odd multiple of 16 bytes, so eight
//          of them never share a bank. A "column" is an offset within a row.
// Weights: a tile is 16 units x 16 inputs, and a layer's tiles are ordered by input, then unit.
//
// The first layer's inputs and weights come last, so the other offsets follow from the hidden
// widths alone, and a kernel that knows those has them as constants.
#pragma once

#include "kernels/common/mlp/job.hpp"
#include "kernels/cuda/block_limits.hpp"

namespace lockstep::kernels {

constexpr int kTileSide = 16;
constexpr int kTileBytes = 2 * kTileSide * kTileSide;
constexpr int kStripBytes = 2 * kTileSide;  // within a row
constexpr int kMaxRowTiles = 4;
constexpr int kFewestTileWarps = 4;
constexpr int kBiasBytes = 8;
constexpr int kCellsBytes = 4 * kTileSide * kTileSide;      // a tile in float32
constexpr int kStateBytes = 3 * kCellsBytes;                // master weights and both moments
constexpr int kLogitStride = kMaxRowTiles * kTileSide + 4;  // floats; the 4 avoid bank conflicts

// One event in device memory: its inputs as float16, then its weight and targets as float32.
struct RecordLayout {
  int labels, bytes;
  int stride;  // between events: whole sectors

  LOCKSTEP_PORTABLE static RecordLayout of(const EventView& events) {
    const int labels = 2 * padded(events.input_count);
    const int bytes = labels + round_up(4 * (1 + events.target_count), 16);
    return {labels, bytes, round_up(bytes, 32)};
  }
};

struct alignas(16) TileLayer {
  int input_strips, output_strips;
  int inputs, weights;
  int deltas, values;  // the values are the next layer's inputs
  int biases;          // the index of the first
  int weights_end;

  LOCKSTEP_PORTABLE constexpr int tile(int unit_strip, int input_strip) const {
    return weights + (input_strip * output_strips + unit_strip) * kTileBytes;
  }

  // Its inputs and weights are still to be placed.
  LOCKSTEP_PORTABLE static constexpr TileLayer first(int strips) {
    return {.output_strips = strips, .values = strips * kStripBytes};
  }

  LOCKSTEP_PORTABLE constexpr TileLayer next(int strips) const {
    const int start = values + output_strips * kStripBytes;
    return {.input_strips = output_strips,
            .output_strips = strips,
            .inputs = values,
            .weights = weights_end,
            .deltas = start,
            .values = start + strips * kStripBytes,
            .biases = biases + output_strips * kTileSide,
            .weights_end = weights_end + output_strips * strips * kTileBytes};
  }
};

// One weight tile's part in a step.
struct alignas(16) TileTask {
  static constexpr int kSameStrip = -1;  // as the warp's previous task
  static constexpr int kNoBiases = -1;

  int deltas, inputs;  // columns
  int weights;
  int biases;  // a strip's first tile also sums the gradient of its biases
};

struct alignas(16) BiasState {
  float value, first, second, gradient;
};

// What a kernel is compiled for.
struct TileClass {
  int warps;           // at most
  int blocks;          // that many share a multiprocessor's registers
  int register_tiles;  // of each warp
  int chain_strips;    // for chained passes, hidden layers have this many strips or twice as many
  bool weights_on_chip;

  LOCKSTEP_PORTABLE constexpr int blocks_of(int size) const { return blocks * warps / size; }
};

// Chained passes have code for each sequence of hidden widths, so they take few: the first
// kWideChainLayers in two sizes, and any other in one.
constexpr int kChainLayers = 3;
constexpr int kWideChainLayers = 2;

enum TileKind : int { kOffChip, kLayered, kChained, kSmallLayered, kSmallChained, kTileKinds };

constexpr TileClass kTileClasses[kTileKinds] = {
    {.warps = 16, .blocks = 1, .register_tiles = 0, .weights_on_chip = false},
    {.warps = 8, .blocks = 1, .register_tiles = 5, .weights_on_chip = true},
    {.warps = 4, .blocks = 2, .register_tiles = 5, .chain_strips = 2, .weights_on_chip = true},
    {.warps = 4, .blocks = 3, .register_tiles = 2, .weights_on_chip = true},
    {.warps = 4, .blocks = 3, .register_tiles = 2, .chain_strips = 1, .weights_on_chip = true}};

// The scratch in device memory has room for every tile's state, then its partial gradient, then
// its float16 weights.
constexpr int kScratchBytesPerTile = kStateBytes + kCellsBytes + kTileBytes;

struct TilePlan {
  TileLayer layers[kMaxLayers];
  TileKind kind;
  int warps;
  int row_tiles;  // in a chunk: 1, 2 or 4
  int part_bits;  // 2^this warps share one
  int row_bytes;  // the rows start at offset 0
  int tiles;      // that hold a weight; chained passes also read some that are all padding
  int weights, biases, bias_states, tasks, logits;
  // As many tiles as there is room for; the others use the scratch.
  int partials, partial_tiles;  // the gradient of a batch that takes several chunks
  int spill, spill_tiles;       // state beyond the registers
  int bytes;
};

}  // namespace lockstep::kernels
