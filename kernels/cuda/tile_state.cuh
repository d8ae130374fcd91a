// The optimiser's state of a tensor-core network: who owns it, where it is kept during an epoch,
// and its way from and to the job's arrays.
//
// Mapping:    each warp owns a run of tiles, in the order of layer, unit and input, and the biases
//             of the strips that begin in that run.
// Layout:     state has the accumulator's layout. A warp's first tiles keep theirs in registers,
//             the next in shared memory, and any others in the job's scratch.
// Invariants: a lane touches only its own cells of a tile, so they need no barrier, and where they
//             live changes no result.
#pragma once

#include "kernels/cuda/tile_rows.cuh"

namespace lockstep::kernels {

// A lane's cells of a tile in memory: two float4, a warp apart.
class Cells {
 public:
  __device__ explicit Cells(std::byte* tile)
      : own_(reinterpret_cast<float4*>(tile) + lane_index()) {}

  __device__ Accumulator read(int index = 0) const {
    const float4 a = own_[2 * index * kWarpSize];
    const float4 b = own_[(2 * index + 1) * kWarpSize];
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
  }

  __device__ void write(const Accumulator& from, int index = 0) const {
    own_[2 * index * kWarpSize] = {from.cell[0], from.cell[1], from.cell[2], from.cell[3]};
    own_[(2 * index + 1) * kWarpSize] = {from.cell[4], from.cell[5], from.cell[6], from.cell[7]};
  }

 private:
  float4* own_;
};

struct TileState {
  Accumulator weights, first, second;

  // SGD has no use for the second moments.
  __device__ static TileState read(Cells from, Rule rule = Rule::kAdam) {
    return {from.read(0), from.read(1), rule == Rule::kAdam ? from.read(2) : Accumulator{}};
  }

  __device__ void write(Cells to, Rule rule = Rule::kAdam) const {
    to.write(weights, 0);
    to.write(first, 1);
    if (rule == Rule::kAdam) to.write(second, 2);
  }
};

// One warp's share. A slot counts its tiles from 0.
template <TileClass kClass>
class TileShare {
 public:
  __device__ TileShare(const TileBlock& block, int warp) : block_(block), warp_(warp) {
    const int least = plan().tiles / warps_of_block<kClass>();
    const int longer = plan().tiles % warps_of_block<kClass>();
    first_ = warp * least + lesser(warp, longer);
    slots_ = least + (warp < longer ? 1 : 0);
    tasks_ = ptx::opaque(plan().tasks + first_ * sizeof(TileTask));
  }

  __device__ int slots() const { return slots_; }
  __device__ TileTask& task(int slot) const { return on_chip<TileTask>(tasks_)[slot]; }

  // Slots in registers use theirs only between epochs.
  __device__ Cells state(int slot) const {
    const int spilled = (slot - kClass.register_tiles) * warps_of_block<kClass>() + warp_;
    const bool on = spilled >= 0 && spilled < plan().spill_tiles;
    return Cells(on ? on_chip<std::byte>(plan().spill + spilled * kStateBytes)
                    : block_.scratch(0, (first_ + slot) * kStateBytes));
  }

  __device__ Cells partial_gradient(int slot) const {
    const int index = slot * warps_of_block<kClass>() + warp_;
    return Cells(index < plan().partial_tiles
                     ? on_chip<std::byte>(plan().partials + index * kCellsBytes)
                     : block_.scratch(kStateBytes, index * kCellsBytes));
  }

  // Calls visit(index) for this lane's biases.
  template <class Visit>
  __device__ __forceinline__ void for_own_biases(Visit visit) const {
#pragma unroll 1
    for (int i = biases_begin_ + lane_index(); i < biases_end_; i += kWarpSize) {
      visit(i);
    }
  }

  __device__ BiasState& bias_state(int index) const {
    return on_chip<BiasState>(plan().bias_states)[index];
  }

  // Reads the job's arrays, publishes the weights, and writes the tasks. All are ready from the
  // next barrier.
  __device__ __forceinline__ void import() {
#pragma unroll 1
    for (int slot = 0; slot < slots_; ++slot) import_tile(slot);
    for_each_bias([&](int place, int index, bool real) {
      BiasState bias{padding_bias(job().shape.activation)};
      if (real)
        bias = {job().weights[index], job().first_moments[index], job().second_moments[index]};
      bias_state(place) = bias;
      publish_bias(plan(), place, bias.value);
    });
  }

  // Needs a barrier after the last step.
  __device__ __forceinline__ void export_to_job() const {
    const auto put = [&](int index, float weight, float first, float second) {
      job().weights[index] = weight;
      job().first_moments[index] = first;
      job().second_moments[index] = second;
    };
#pragma unroll 1
    for (int slot = 0; slot < slots_; ++slot) {
      const TileState tile = TileState::read(state(slot));
      for_each_cell(locate(slot), [&](int i, int index) {
        put(index, tile.weights.cell[i], tile.first.cell[i], tile.second.cell[i]);
      });
    }
    for_each_bias([&](int place, int index, bool real) {
      const BiasState bias = bias_state(place);
      if (real) put(index, bias.value, bias.first, bias.second);
    });
  }

 private:
  struct Place {
    int layer, unit_strip, input_strip;
  };

  __device__ const TilePlan& plan() const { return block_.plan; }
  __device__ const MlpJob& job() const { return block_.job; }

  __device__ Place locate(int slot) const {
    for (int l = 0, tile = first_ + slot;; ++l) {
      const int input_strips = divide_up(job().shape.layers[l].inputs, kTileSide);
      const int tiles = input_strips * divide_up(job().shape.layers[l].outputs, kTileSide);
      if (tile < tiles) return {l, tile / input_strips, tile % input_strips};
      tile -= tiles;
    }
  }

  // Calls visit(cell, index in the job's arrays) for this lane's cells that stand for a weight.
  template <class Visit>
  __device__ __forceinline__ void for_each_cell(const Place& place, Visit visit) const {
    const Layer layer = job().shape.layers[place.layer];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int unit = place.unit_strip * kTileSide + Accumulator::row(i);
      const int input = place.input_strip * kTileSide + Accumulator::column(i);
      if (input < layer.inputs) visit(i, layer.offset + input * layer.stride() + unit);
    }
  }

  // Calls visit(place on chip, index in the job's arrays, whether it is not padding) for the whole
  // block. The output layer's padding is left at 0.
  template <class Visit>
  __device__ __forceinline__ void for_each_bias(Visit visit) const {
    for (int l = 0; l < job().shape.depth; ++l) {
      const Layer layer = job().shape.layers[l];
      const TileLayer& placed = plan().layers[l];
      const bool hidden = l + 1 < job().shape.depth;
      BlockTeam::for_each(hidden ? placed.output_strips * kTileSide : layer.outputs, [&](int unit) {
        visit(placed.biases + unit, layer.biases() + unit, unit < layer.outputs);
      });
    }
  }

  __device__ __forceinline__ void import_tile(int slot) {
    const Place place = locate(slot);
    TileState tile{};
    for_each_cell(place, [&](int i, int index) {
      tile.weights.cell[i] = job().weights[index];
      tile.first.cell[i] = job().first_moments[index];
      tile.second.cell[i] = job().second_moments[index];
    });
    tile.write(state(slot));

    const TileLayer& layer = plan().layers[place.layer];
    TileTask made{TileTask::kSameStrip, 0, 0, TileTask::kNoBiases};
    made.inputs = layer.inputs + place.input_strip * kStripBytes;
    made.weights = layer.tile(place.unit_strip, place.input_strip);
    if (slot == 0 || place.input_strip == 0)
      made.deltas = layer.deltas + place.unit_strip * kStripBytes;
    if (place.input_strip == 0) {
      made.biases = layer.biases + place.unit_strip * kTileSide;
      if (biases_end_ == 0) biases_begin_ = made.biases;
      biases_end_ = made.biases + kTileSide;
    }
    if (lane_index() == 0) task(slot) = made;
    block_.weights<kClass>().store(made.weights, pack(tile.weights));
  }

  const TileBlock& block_;
  int warp_, first_, slots_, tasks_;
  int biases_begin_ = 0, biases_end_ = 0;
};

}  // namespace lockstep::kernels
