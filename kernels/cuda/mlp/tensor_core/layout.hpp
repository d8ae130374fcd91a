// This file lays out a tensor-core network in shared memory. Offsets are in bytes.
//
// GEMMs work on tiles of 16 x 16 float16 values. A strip is 16 units of a layer, and a row tile is
// 16 events. A panel is a matrix that is stored in pieces of 8 columns. A piece has 16 bytes of
// each row in turn, which tensor cores can read in both orientations.
//
// The panel called "the rows" has a row for each event of a chunk. Its columns are every layer's
// deltas, the hidden layers' values, and one or two buffers of records. Each layer's weights are a
// panel with a row for each unit and a column for each input. The biases are a single piece with a
// row for each unit, which is multiplied with a piece of ones.
#pragma once

#include "kernels/common/mlp/job.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

constexpr int kTileSide = 16;
constexpr int kTileBytes = 2 * kTileSide * kTileSide;
constexpr int kPieceRowBytes = 16;
constexpr int kRowTileBytes = kTileSide * kPieceRowBytes;  // in one piece
constexpr int kWarpgroupWarps = 4;  // A warpgroup multiplies 64 rows at once.
constexpr int kMaxRowTiles = kWarpgroupWarps;
constexpr int kMaxChunkRows = kMaxRowTiles * kTileSide;
constexpr int kCellsBytes = 4 * kTileSide * kTileSide;  // This is a tile in float32.
constexpr int kStateBytes = 3 * kCellsBytes;     // These are the master weights and both moments.
constexpr int kLogitStride = kMaxChunkRows + 4;  // The 4 floats avoid bank conflicts.

// The scratch holds all tiles' states, then their partial gradients, and then the sums of each
// chunk of a round. A round is the part of a batch that a group of blocks takes between barriers.
constexpr int kScratchBytesPerTile = kStateBytes + kCellsBytes;
constexpr int kRoundChunks = 16;
constexpr int kLossThreads = kMaxRowTiles * kWarpSize;  // Only so many have a part of the loss.

LOCKSTEP_PORTABLE int strips_of(int width) { return divide_up(width, kTileSide); }

// The extra row puts the pieces of one record in different banks.
LOCKSTEP_PORTABLE constexpr int piece_bytes_of(int row_tiles) {
  return row_tiles * kRowTileBytes + kPieceRowBytes;
}

// A record is an event in device memory: float16 inputs, then a float32 weight and targets.
struct RecordLayout {
  int labels, bytes;
  int stride;  // Events lie a whole number of sectors apart.

  LOCKSTEP_PORTABLE static RecordLayout of(const EventView& events) {
    const int labels = 2 * padded(events.input_count);
    const int bytes = labels + round_up(4 * (1 + events.target_count), kPieceRowBytes);
    return {labels, bytes, round_up(bytes, 32)};
  }
};

struct TensorCoreLayer {
  int input_strips, output_strips;
  int inputs, weights;
  int deltas, values;  // The values are the next layer's inputs.
  int biases;
};

// This is one part's work in one layer of a pass. It multiplies `depth` strips of the rows with
// weights, to get the sums of `strips` strips. It holds addresses, and not offsets.
struct alignas(16) LayerGemm {
  uint32_t left, weights;
  int weight_piece_bytes, depth, strips;
  uint32_t deltas, values, biases;  // These belong to the first of the strips.
};

// A quad is up to four neighbouring weight tiles, whose gradient a warpgroup computes in one GEMM.
struct TileQuad {
  int unit_strip, input_strip;  // These locate the first tile.
  int tiles;
  bool transposed;  // If it is true, the tiles follow each other by input, and not by unit.

  // Whole quads cover a layer but for a corner of at most 3 x 3 tiles.
  LOCKSTEP_PORTABLE static int count_in(const MlpLayer& layer) {
    const int units = strips_of(layer.outputs);
    const int inputs = strips_of(layer.inputs);
    return units / 4 * inputs + units % 4 * (inputs / 4) + lesser(units % 4, inputs % 4);
  }

  LOCKSTEP_PORTABLE static TileQuad at(const MlpLayer& layer, int index) {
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

// This is one warp's tile of a quad. It holds addresses, and not offsets.
struct alignas(16) GradientTask {
  uint32_t left, right;  // The quad's operands are deltas and inputs, or the reverse if transposed.
  uint32_t weights;
  int weight_piece_bytes;  // This is negative if transposed, and 0 if the warp has no tile.
};

struct alignas(16) BiasState {
  float value, first, second, gradient;
};

// Each kind is compiled as a kernel of its own.
enum class TensorCoreKind : int {
  kShortChunks,  // A chunk has one or two row tiles.
  kWholeChunks,
  kChained,  // A narrow network's passes over whole chunks stay in one warpgroup's registers.
};

// Chained passes have code for each sequence of hidden widths, so they take few: up to three
// layers, of which the first two may be wide.
constexpr int kChainLayers = 3;
constexpr int kWideChainLayers = 2;
constexpr int kNarrowStrips = 2;
constexpr int kWideStrips = 4;

// Returns how many warps share a multiprocessor's registers.
LOCKSTEP_PORTABLE constexpr int resident_warps(TensorCoreKind kind) {
  return kind == TensorCoreKind::kChained ? 2 * kWarpgroupWarps : kMaxWarps;
}

// Returns how many tiles' states each warp keeps in registers.
LOCKSTEP_PORTABLE constexpr int register_tiles(TensorCoreKind kind) {
  return kind == TensorCoreKind::kChained ? 6 : 3;
}

struct TensorCorePlan {
  TensorCoreLayer layers[kMaxLayers];
  TensorCoreKind kind;
  // A chained network is plain under Adam without dropout, if a batch is one chunk. It then gets a
  // kernel without the other cases, whose jumps would take a twelfth of a step.
  bool is_plain;
  int warps;      // A block has one, two or four warpgroups.
  int row_tiles;  // A chunk has 1, 2 or 4.
  int part_bits;  // 2^part_bits warps share a row tile.
  int quads;
  int strips;        // The rows start at offset 0 with this many strips of deltas.
  int labels;        // The first buffer's weights and targets start here.
  int buffer_bytes;  // The second buffer is this far from the first, or 0 if there is none.
  int ones, bias_states, gemms, logits;
  int tasks, task_bytes;  // Each buffer has a table of tasks, task_bytes apart.
  // Shared memory holds as many of these tiles as fit. The others are in the scratch.
  int partials, partial_tiles;  // These sum the gradient of a batch that takes several chunks.
  int spill, spill_tiles;       // These hold the state that does not fit in registers.
  int bytes;

  LOCKSTEP_PORTABLE int blocks_per_sm() const { return resident_warps(kind) / warps; }
  LOCKSTEP_PORTABLE int tiles() const { return quads * kWarpgroupWarps; }
  LOCKSTEP_PORTABLE int tiles_beyond_registers() const {
    return greater(0, tiles() - warps * register_tiles(kind));
  }
  // A chunk's sums are the gradient of each tile, each thread's loss and each bias's gradient.
  LOCKSTEP_PORTABLE int chunk_sums_bytes() const {
    return tiles() * kCellsBytes + 4 * (kLossThreads + round_up(strips * kTileSide, kWarpSize));
  }
};

}  // namespace lockstep::kernels::cuda
