// This file says which warp owns each weight's optimiser state, where that is kept during an
// EpochSlice, and how it is copied from and to the job's arrays.
//
// Mapping:    the warpgroups take the quads in turn, and each of their warps takes one tile.
// Layout:     state has the layout of its gradient's accumulator. A warp's first tiles keep theirs
//             in registers, the next in shared memory, and any others in the job's scratch.
// Invariants: a lane touches only its own cells of a tile, so they need no barrier, and where they
//             live changes no result.
#pragma once

#include "kernels/cuda/mlp/tensor_core/block.cuh"

namespace lockstep::kernels::cuda {

// A lane's cells of a tile in memory are two float4, a warp apart.
class TileCells {
 public:
  __device__ explicit TileCells(std::byte* tile)
      : own_(reinterpret_cast<float4*>(tile) + lane_index()) {}

  __device__ Accumulator read(int index = 0) const {
    const float4 a = own_[2 * index * kWarpSize];
    const float4 b = own_[(2 * index + 1) * kWarpSize];
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
  }

  __device__ void write(const Accumulator& from, int index = 0) const {
    const float* cell = from.cell;
    own_[2 * index * kWarpSize] = {cell[0], cell[1], cell[2], cell[3]};
    own_[(2 * index + 1) * kWarpSize] = {cell[4], cell[5], cell[6], cell[7]};
  }

  __device__ void skip(int bytes) { own_ += bytes / sizeof(float4); }

 private:
  float4* own_;
};

struct TileState {
  Accumulator weights, first, second;

  // SGD has no use for the second moments.
  __device__ static TileState read(TileCells from, UpdateRule rule = UpdateRule::kAdam) {
    return {from.read(0), from.read(1), rule == UpdateRule::kAdam ? from.read(2) : Accumulator{}};
  }

  __device__ void write(TileCells to, UpdateRule rule = UpdateRule::kAdam) const {
    to.write(weights, 0);
    to.write(first, 1);
    if (rule == UpdateRule::kAdam) to.write(second, 2);
  }

  __device__ __forceinline__ void apply(const OptimizerStep& step, const Accumulator& gradient) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      step.apply<FastMath>(weights.cell[i], first.cell[i], second.cell[i], gradient.cell[i]);
    }
  }
};

struct TileLocation {
  int layer;
  TileQuad quad;
  int unit_strip, input_strip;
  bool valid;
};

// These are one warp's tiles. Tile 4 q + w belongs to a warpgroup's warp w in quad q, so a warp has
// the tile of its own number and those that follow at steps of the number of warps.
template <TensorCoreKind kKind>
class WarpTiles {
 public:
  __device__ explicit WarpTiles(const TensorCoreBlock<kKind>& block) : block_(block) {}

  __device__ int tiles() const { return plan().tiles(); }

  // Tiles whose state is in registers use this memory only between slices.
  __device__ TileCells state(int tile) const {
    const bool on = spill_index(tile) >= 0 && spill_index(tile) < plan().spill_tiles;
    return on ? spilled_state(tile) : scratch_state(tile);
  }

  __device__ TileCells spilled_state(int tile) const {
    return TileCells(shared_at<std::byte>(plan().spill + spill_index(tile) * kStateBytes));
  }

  __device__ TileCells scratch_state(int tile) const {
    return TileCells(block_.scratch(0, tile * kStateBytes));
  }

  // Counts the warp's tiles whose state is in shared memory. A warpgroup's warps agree.
  __device__ int spilled_tiles(int warp) const {
    return (plan().spill_tiles + block_.warps() - 1 - warp) >> __popc(block_.warps() - 1);
  }

  __device__ TileCells partial_gradient(int tile) const {
    return TileCells(tile < plan().partial_tiles
                         ? shared_at<std::byte>(plan().partials + tile * kCellsBytes)
                         : block_.scratch(kStateBytes, tile * kCellsBytes));
  }

  // The passes read this copy of the weights.
  __device__ __forceinline__ void store_fp16(const GradientTask& task,
                                             const Fragment& packed) const {
    const int piece_bytes = task.weight_piece_bytes;
    if (piece_bytes > 0) SharedTile{task.weights, piece_bytes}.store(packed);
    if (piece_bytes < 0) SharedTile{task.weights, -piece_bytes}.store<true>(packed);
  }

  __device__ __forceinline__ TileState read_from_job(const TileLocation& location) const {
    TileState values{};
    for_each_cell(location, [&](int i, int index) {
      values.weights.cell[i] = job().weights[index];
      values.first.cell[i] = job().first_moments[index];
      values.second.cell[i] = job().second_moments[index];
    });
    return values;
  }

  __device__ __forceinline__ void write_to_job(const TileLocation& location,
                                               const TileState& values) const {
    for_each_cell(location, [&](int i, int index) {
      job().weights[index] = values.weights.cell[i];
      job().first_moments[index] = values.first.cell[i];
      job().second_moments[index] = values.second.cell[i];
    });
  }

  // Writes the float16 weights and the tasks, and returns the job's state. A barrier must follow.
  __device__ __forceinline__ TileState import(int tile) const {
    const TileLocation location = locate(tile);
    const TileState values = read_from_job(location);
    for (int parity = 0; parity < 2 && lane_index() == 0; ++parity) {
      shared_at<GradientTask>(plan().tasks + parity * plan().task_bytes)[tile] =
          task_for(location, parity * plan().buffer_bytes);
    }
    store_fp16(task_for(location, 0), pack(values.weights));
    return values;
  }

  __device__ TileLocation locate(int tile) const {
    int l = 0;
    int index = tile / kWarpgroupWarps;
    const MlpLayer* layers = job().shape.layers;
    while (index >= TileQuad::count_in(layers[l])) index -= TileQuad::count_in(layers[l++]);
    const TileQuad quad = TileQuad::at(layers[l], index);
    const int step = tile % kWarpgroupWarps;
    return {l, quad, quad.unit_strip + (quad.transposed ? 0 : step),
            quad.input_strip + (quad.transposed ? step : 0), step < quad.tiles};
  }

 private:
  __device__ const TensorCorePlan& plan() const { return block_.plan; }
  __device__ const MlpJob& job() const { return block_.job; }

  __device__ int spill_index(int tile) const {
    return tile - register_tiles(kKind) * block_.warps();
  }

  __device__ GradientTask task_for(const TileLocation& location, int buffer) const {
    const TensorCoreLayer& layer = plan().layers[location.layer];
    const bool transposed = location.quad.transposed;
    const SharedTile first_input = block_.rows(layer.inputs + (location.layer == 0 ? buffer : 0));
    const uint32_t deltas = block_.rows(layer.deltas).at(0, location.quad.unit_strip).address;
    const uint32_t inputs = first_input.at(0, location.quad.input_strip).address;
    const int piece_bytes = location.valid ? layer.output_strips * kRowTileBytes : 0;
    return {transposed ? inputs : deltas, transposed ? deltas : inputs,
            block_.weights_at(layer, location.unit_strip, location.input_strip),
            transposed ? -piece_bytes : piece_bytes};
  }

  // Calls visit(cell, index in the job's arrays) for this lane's cells that stand for a weight.
  template <class Visit>
  __device__ __forceinline__ void for_each_cell(const TileLocation& location, Visit visit) const {
    if (!location.valid) return;
    const MlpLayer layer = job().shape.layers[location.layer];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int row = Accumulator::row(i);
      const int column = Accumulator::column(i);
      const int unit = location.unit_strip * kTileSide + (location.quad.transposed ? column : row);
      const int input =
          location.input_strip * kTileSide + (location.quad.transposed ? row : column);
      if (input < layer.inputs) visit(i, layer.offset + input * layer.stride() + unit);
    }
  }

  const TensorCoreBlock<kKind>& block_;
};

}  // namespace lockstep::kernels::cuda
