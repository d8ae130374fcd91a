// Weight gradients and updates of a tensor-core network, for the length of one epoch.
//
// Mapping:    warp w owns weight tiles w, w + warps, ... It computes a tile's gradient, updates the
//             float32 master weights in the accumulator's own layout, and publishes them as
//             float16.
// Layout:     a warp's first kRegisterTiles tiles keep their state in registers, the network's next
//             spill_tiles in shared memory, and any others in the job's scratch.
// Invariants: a lane touches only its own cells of any state, so none of it needs a barrier, and
//             where a tile lives changes no result.
#pragma once

#include "kernels/cuda/tile_block.cuh"

namespace lockstep::kernels {

class TileOptimizer {
 public:
  // Reads the job's state and publishes the weights. Shared memory must be zero.
  __device__ __forceinline__ explicit TileOptimizer(TileBlock& block) : block_(block) {
#pragma unroll 1
    for (int tile = warp_index(); tile < plan().tiles; tile += warp_count()) import_tile(tile);
    for_each_bias([&](int slot, int index) {
      on_chip<float>(plan().biases)[slot] = job().weights[index];
      bias_state(slot) = {job().first_moments[index], job().second_moments[index], 0};
    });
#pragma unroll
    for (int j = 0; j < kRegisterTiles; ++j) {
      const int tile = warp_index() + j * warp_count();
      own_[j] = tile < plan().tiles ? State::read(scratch(tile)) : State{};
    }
  }

  // Writes the state back to the job.
  __device__ __forceinline__ void finish() {
#pragma unroll
    for (int j = 0; j < kRegisterTiles; ++j) {
      const int tile = warp_index() + j * warp_count();
      if (tile < plan().tiles) own_[j].write(scratch(tile));
    }
#pragma unroll 1
    for (int tile = warp_index(); tile < plan().tiles; tile += warp_count()) export_tile(tile);
    for_each_bias([&](int slot, int index) {
      job().weights[index] = on_chip<float>(plan().biases)[slot];
      job().first_moments[index] = bias_state(slot).first;
      job().second_moments[index] = bias_state(slot).second;
    });
  }

  // Adds the chunk to the batch's gradient and, if the batch ends with it, takes the step.
  __device__ __forceinline__ void learn(const TileChunk& chunk, int buffer) {
    const Step step = block_.step;
    const int tiles = plan().tiles;
    const TileOperands* operands = on_chip<TileOperands>(plan().operands) + buffer * tiles;
    int tile = warp_index();
#pragma unroll
    for (int j = 0; j < kRegisterTiles; ++j, tile += warp_count()) {
      Accumulator gradient;
      if (tile >= tiles || !gather_gradient(gradient, tile, operands[tile], chunk)) continue;
      State& state = own_[j];
      apply<8>(step, state.weights.cell, state.first.cell, state.second.cell, gradient.cell);
      publish(tile, state.weights);
    }
#pragma unroll 1
    for (; tile < tiles; tile += warp_count()) {
      Accumulator gradient;
      if (gather_gradient(gradient, tile, operands[tile], chunk)) {
        update_stored(step, tile, gradient);
      }
    }
    // From the last warp down, as the first ones have the most tiles.
#pragma unroll 1
    for (int strip = warp_count() - 1 - warp_index(); strip < plan().bias_tiles;
         strip += warp_count()) {
      learn_biases(step.for_biases(), strip, chunk);
    }
  }

 private:
  // In memory, an accumulator is two float4 per lane, a warp apart.
  __device__ static Accumulator read_cells(const float4* from) {
    const float4 a = from[0];
    const float4 b = from[kWarpSize];
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
  }

  __device__ static void write_cells(float4* to, const Accumulator& from) {
    to[0] = {from.cell[0], from.cell[1], from.cell[2], from.cell[3]};
    to[kWarpSize] = {from.cell[4], from.cell[5], from.cell[6], from.cell[7]};
  }

  static constexpr int kQuads = kTileFloats / 4;

  struct State {
    Accumulator weights, first, second;

    __device__ static State read(const float4* from) {
      return {read_cells(from), read_cells(from + kQuads), read_cells(from + 2 * kQuads)};
    }

    __device__ void write(float4* to) const {
      write_cells(to, weights);
      write_cells(to + kQuads, first);
      write_cells(to + 2 * kQuads, second);
    }
  };

  __device__ const TilePlan& plan() const { return block_.plan; }
  __device__ const MlpJob& job() const { return block_.job; }

  __device__ BiasState& bias_state(int slot) const {
    return on_chip<BiasState>(plan().bias_states)[slot];
  }

  __device__ float4* scratch(int tile) const {
    return reinterpret_cast<float4*>(job().scratch) + tile * 4 * kQuads + lane_index();
  }

  __device__ float4* stored_state(int tile) const {
    const int spilled = tile - kRegisterTiles * warp_count();
    if (spilled < 0 || spilled >= plan().spill_tiles) return scratch(tile);
    return on_chip<float4>(plan().spill + spilled * kTileStateBytes) + lane_index();
  }

  __device__ void publish(int tile, const Accumulator& weights) const {
    store_tile(plan().weights + tile * kTileBytes, pack(weights));
  }

  struct TilePlace {
    int layer, input_strip, output_strip;
  };

  __device__ TilePlace locate(int tile) const {
    for (int l = 0;; ++l) {
      const TileLayer& layer = plan().layers[l];
      if (tile < layer.input_tiles * layer.output_tiles) {
        return {l, tile % layer.input_tiles, tile / layer.input_tiles};
      }
      tile -= layer.input_tiles * layer.output_tiles;
    }
  }

  // Calls visit(cell, index in the job's arrays) for this lane's cells that stand for a weight.
  template <class Visit>
  __device__ __forceinline__ void for_each_cell(const TilePlace& place, Visit visit) const {
    const Layer layer = job().shape.layers[place.layer];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int input = place.input_strip * kTileSide + Accumulator::row(i);
      const int unit = place.output_strip * kTileSide + Accumulator::column(i);
      if (input < layer.inputs) visit(i, layer.offset + input * layer.stride() + unit);
    }
  }

  // Calls visit(slot on chip, index in the job's arrays).
  template <class Visit>
  __device__ __forceinline__ void for_each_bias(Visit visit) const {
    for (int l = 0, slot = 0; l < job().shape.depth; ++l) {
      const Layer layer = job().shape.layers[l];
      BlockTeam::for_each(layer.outputs,
                          [&](int unit) { visit(slot + unit, layer.biases() + unit); });
      slot += layer.stride();
    }
  }

  __device__ __forceinline__ void import_tile(int tile) const {
    const TilePlace place = locate(tile);
    State state{};
    for_each_cell(place, [&](int i, int index) {
      state.weights.cell[i] = job().weights[index];
      state.first.cell[i] = job().first_moments[index];
      state.second.cell[i] = job().second_moments[index];
    });
    state.write(stored_state(tile));
    publish(tile, state.weights);
    if (const int buffer = lane_index(); buffer < 2) {
      const TileLayer& layer = plan().layers[place.layer];
      const int inputs = place.layer == 0 ? buffer * plan().input_bytes : layer.inputs;
      on_chip<TileOperands>(plan().operands)[buffer * plan().tiles + tile] = {
          inputs + place.input_strip * kStripBytes,
          layer.deltas + place.output_strip * kStripBytes};
    }
  }

  __device__ __forceinline__ void export_tile(int tile) const {
    const State state = State::read(stored_state(tile));
    for_each_cell(locate(tile), [&](int i, int index) {
      job().weights[index] = state.weights.cell[i];
      job().first_moments[index] = state.first.cell[i];
      job().second_moments[index] = state.second.cell[i];
    });
  }

  // Calls visit(offset within a strip) for each tile that the passes have filled.
  template <class Visit>
  __device__ __forceinline__ static void for_each_event_tile(const TileChunk& chunk, Visit visit) {
    visit(0);
    visit(kTileBytes);
    if (chunk.rows() <= kWarpSize) return;
    visit(2 * kTileBytes);
    visit(3 * kTileBytes);
  }

  // Returns whether `gradient` is now the whole batch's.
  __device__ __forceinline__ bool gather_gradient(Accumulator& gradient, int tile,
                                                  TileOperands operands,
                                                  const TileChunk& chunk) const {
    gradient = {};
    if (!chunk.starts_batch()) gradient = read_cells(scratch(tile) + 3 * kQuads);
    for_each_event_tile(chunk, [&](int events) {
      const Fragment inputs = load_tile<Read::kLeftTransposed>(operands.inputs + events);
      mma(gradient, inputs, load_tile<Read::kRight>(operands.deltas + events));
    });
    if (!chunk.ends_batch()) write_cells(scratch(tile) + 3 * kQuads, gradient);
    return chunk.ends_batch();
  }

  template <int kCount>
  __device__ __forceinline__ static void apply(const Step& step, float* weights, float* first,
                                               float* second, const float* gradient) {
    const auto all = [&](Rule rule) {
      Step known = step;
      known.rule = rule;  // a constant, so the choice is made once and not per cell
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        known.apply<FastMath>(weights[i], first[i], second[i], gradient[i]);
      }
    };
    if (step.rule == Rule::kAdam) {
      all(Rule::kAdam);
    } else {
      all(Rule::kSgd);
    }
  }

  // Half a tile at a time, which is all that the free registers hold.
  __device__ __forceinline__ void update_stored(const Step& step, int tile,
                                                const Accumulator& gradient) const {
    float4* state = stored_state(tile);
    Fragment published;
#pragma unroll
    for (int side = 0; side < 2; ++side, state += kWarpSize) {
      float4 weights = state[0];
      float4 first = state[kQuads];
      float4 second = state[2 * kQuads];
      apply<4>(step, &weights.x, &first.x, &second.x, gradient.cell + 4 * side);
      state[0] = weights;
      state[kQuads] = first;
      state[2 * kQuads] = second;
      published.pair[2 * side] = pack(weights.x, weights.y);
      published.pair[2 * side + 1] = pack(weights.z, weights.w);
    }
    store_tile(plan().weights + tile * kTileBytes, published);
  }

  __device__ __forceinline__ void learn_biases(const Step& step, int strip,
                                               const TileChunk& chunk) const {
    constexpr uint32_t kOnes = 0x3C003C00;
    float sums[4] = {};  // every column holds the same sums: units g and g + 8
    const int deltas = plan().deltas + strip * kStripBytes;
    for_each_event_tile(chunk, [&](int events) {
      mma(sums, load_tile<Read::kLeftTransposed>(deltas + events), kOnes, kOnes);
    });
    const int side = lane_index() % 4;
    if (side >= 2) return;
    const int slot = strip * kTileSide + side * 8 + lane_index() / 4;
    BiasState state = bias_state(slot);
    state.gradient = (chunk.starts_batch() ? 0 : state.gradient) + (side == 0 ? sums[0] : sums[2]);
    if (chunk.ends_batch()) {
      step.apply<FastMath>(on_chip<float>(plan().biases)[slot], state.first, state.second,
                           state.gradient);
    }
    bias_state(slot) = state;
  }

  TileBlock& block_;
  State own_[kRegisterTiles];
};

}  // namespace lockstep::kernels
