// A warp finds the gradient of a patch of a fused network's weights, and applies it.
//
// Mapping: the blocks take equal runs of the patches, and their warps take turns at those. Sixteen
//          in a row are mostly a square, so they share their operands in the L1 cache.
#pragma once

#include "kernels/cuda/mlp/layerwise/fused/layer.cuh"
#include "kernels/cuda/mlp/layerwise/update.cuh"
#include "kernels/cuda/mlp/layerwise/vectors.cuh"

namespace lockstep::kernels::cuda::layerwise {

struct alignas(4) Patch {
  uint8_t layer, is_whole;
  uint8_t down, across;  // These count patches.

  // The layers' patches follow each other, in bands of four rows and a column at a time.
  __device__ static Patch at(int index) {
    constexpr int kBand = 4;
    const MlpLayer* layers = State<Half>::own().job.shape.layers;
    const MlpLayer* layer = layers;
    for (; index >= patches_in(*layer); ++layer) index -= patches_in(*layer);
    const int per_band = kBand * patches_in(layer->outputs);
    const int band_top = index / per_band * kBand;
    const int height = lesser(kBand, patches_in(layer->inputs) - band_top);
    const int down = band_top + index % per_band % height;
    const int across = index % per_band / height;
    return {static_cast<uint8_t>(layer - layers),
            down < layer->inputs / kPatchSide && across < layer->outputs / kPatchSide,
            static_cast<uint8_t>(down), static_cast<uint8_t>(across)};
  }

  // A block lists its own behind the layers.
  __device__ static Patch* list() {
    static_assert(kMaxLayers * sizeof(FusedLayer) + kMaxPatches * sizeof(Patch) <= kTasksBytes);
    return shared_at<Patch>(kMaxLayers * sizeof(FusedLayer));
  }
};

// Adds the products over the chunk's events to sums[strip of inputs][strip of units].
__device__ __forceinline__ void add_gradient(Accumulator (&sums)[2][2], Patch patch) {
  struct Operands {
    Fragment values[2], deltas[2];
  };
  const FusedLayer& layer = FusedLayer::at(patch.layer);
  const Fragment* deltas = layer.deltas.at(2 * patch.across, 0);
  const Fragment* values = layer.values.at(2 * patch.down, 0);
  const unsigned next_strip = layer.deltas.across * kWarpSize;
  for_each_loaded<4>(
      State<Half>::own().rows() >> 4,
      [&](int k) {
        return Operands{{values[k * kWarpSize], (values + next_strip)[k * kWarpSize]},
                        {deltas[k * kWarpSize], (deltas + next_strip)[k * kWarpSize]}};
      },
      [&](int /*k*/, const Operands& tiles) {
        unrolled<4>([&](int i) {
          mma(sums[i / 2][i % 2], tiles.values[i / 2], as_right(tiles.deltas[i % 2]));
        });
      });
}

// Lanes trade two rows of one tile for two of the other, and then have the cells of a WeightStrip.
__device__ __forceinline__ Cells cells_of_tiles(const Accumulator (&tiles)[2]) {
  const bool is_right = (lane_index() & 4) != 0;
  Cells cells;
  unrolled<8>([&](int cell) {
    const int j = cell / 4;
    const int i = cell % 4;
    const float left = row_of_units(tiles[0], j).at[i];
    const float right = row_of_units(tiles[1], j).at[i];
    const float received = __shfl_xor_sync(kFullMask, is_right ? left : right, 4);
    cells.row[j].at[i] = is_right ? received : left;
    cells.row[2 + j].at[i] = is_right ? right : received;
  });
  return cells;
}

// This is a lane's place for the state of a patch's strips.
class ResidentState {
 public:
  __device__ __forceinline__ explicit ResidentState(int place)
      : own_(shared_at<Four>(kWorkArea<Half> + State<Half>::own().plan.resident_state +
                             place * kPatchStateBytes) +
             lane_index()) {}

  __device__ __forceinline__ StripState load(int strip) const {
    StripState state;
    unrolled<4>([&](int j) {
      state.weights.row[j] = at(strip, j);
      state.first.row[j] = at(strip, 4 + j);
    });
    return state;
  }

  __device__ __forceinline__ void store(int strip, const StripState& state) const {
    unrolled<4>([&](int j) {
      at(strip, j) = state.weights.row[j];
      at(strip, 4 + j) = state.first.row[j];
    });
  }

 private:
  __device__ Four& at(int strip, int row) const { return own_[(8 * strip + row) * kWarpSize]; }

  Four* own_;
};

// Both updates return the place of the warp's next patch, or the caller would spill it.
template <bool kIsWhole>
__device__ __noinline__ int update_momentum(Patch patch, int place) {
  Accumulator sums[2][2] = {};
  add_gradient(sums, patch);
  const MomentumUpdate<Half, WeightRowsOf<WeightStrip, kIsWhole>> update(patch.layer);
  const auto strip = [&](int i) {
    return WeightStrip{(2 * patch.down + i) * kTileSide, patch.across * kPatchSide};
  };
  Cells moments[2] = {update.fetch(strip(0)), update.fetch(strip(1))};
  unrolled<2>([&](int i) {
    update.apply(strip(i), cells_of_tiles(sums[i]), moments[i]);
    update.store(strip(i), moments[i]);
  });
  return place + layerwise_warps(true);
}

// `place` counts the block's patches before this one.
template <bool kIsWhole, bool kInPairs>
__device__ __noinline__ int move_patch(Patch patch, int place) {
  const State<Half>& state = State<Half>::own();
  Accumulator sums[2][2] = {};
  add_gradient(sums, patch);
  const WeightUpdate<Half, WeightRowsOf<TilePair, kIsWhole>, kInPairs> update(patch.layer);
  const auto strip = [&](int i) {
    return TilePair{(2 * patch.down + i) * kTileSide, patch.across * kPatchSide};
  };
  const bool has_place = place < state.plan.resident_patches;
  const ResidentState resident(place);
  StripState fetched[2];
  if (has_place && state.residence.before) {
    unrolled<2>([&](int i) { fetched[i] = resident.load(i); });
  } else {
    unrolled<2>([&](int i) { fetched[i] = update.fetch(strip(i)); });
  }
  const TileMatrix weights = FusedLayer::at(patch.layer).weights;
  unrolled<2>([&](int i) {
    Cells gradient;
    unrolled<4>([&](int j) { gradient.row[j] = row_of_units(sums[i][j / 2], j % 2); });
    update.apply(strip(i), gradient, fetched[i]);
    const Four* rows = fetched[i].weights.row;
    unrolled<2>([&](int n) {
      weights.at(2 * patch.across + n, 2 * patch.down)[i * kWarpSize] =
          transposed_tile(rows[2 * n], rows[2 * n + 1]);
    });
    if (has_place && state.residence.after) return resident.store(i, fetched[i]);
    update.store(strip(i), fetched[i]);
  });
  return place + layerwise_warps(true);
}

__device__ __forceinline__ int update_patch(int place) {
  const State<Half>& state = State<Half>::own();
  const Patch patch = Patch::list()[place];
  if (state.job.config.uses_muon) {
    return patch.is_whole ? update_momentum<true>(patch, place)
                          : update_momentum<false>(patch, place);
  }
  if (!state.moments.stays_in_pairs()) return move_patch<false, false>(patch, place);
  return patch.is_whole ? move_patch<true, true>(patch, place)
                        : move_patch<false, true>(patch, place);
}

// Returns the gradient of one tile. Without any values, each of its rows is that of the biases.
__device__ __forceinline__ Accumulator tile_gradient(const Fragment* values,
                                                     const Fragment* deltas) {
  struct Operands {
    Fragment values, deltas;
  };
  Accumulator sums{};
  for_each_loaded<8>(
      State<Half>::own().rows() >> 4,
      [&](int k) {
        const Fragment ones{{kOnes, kOnes, kOnes, kOnes}};
        return Operands{values != nullptr ? values[k * kWarpSize] : ones, deltas[k * kWarpSize]};
      },
      [&](int /*k*/, const Operands& tiles) { mma(sums, tiles.values, as_right(tiles.deltas)); });
  return sums;
}

// The layers' strips of biases follow each other.
__device__ __forceinline__ void update_biases(int strip) {
  const State<Half>& state = State<Half>::own();
  int l = 0;
#pragma unroll 1
  while (strip * kTileSide >= state.layout.vector_starts[l + 1]) ++l;
  strip -= state.layout.vector_starts[l] / kTileSide;
  VectorState<Half> biases(state.layer(l).biases() + strip * kTileSide + lane_index() % 4 * 4);
  const Accumulator sums = tile_gradient(nullptr, FusedLayer::at(l).deltas.at(strip, 0));
  if (lane_index() < 4) biases.move(state.step.for_biases(), row_of_units(sums, 0));
}

// The output layer would fill little of its patches, so it goes by tiles. Its moments stay whole.
__device__ __forceinline__ void update_output_tile(int index) {
  const State<Half>& state = State<Half>::own();
  const int l = state.job.shape.last();
  const MlpLayer layer = state.layer(l);
  const int unit_strip = index >= strips_of(layer.inputs) ? 1 : 0;
  const int input_strip = index - unit_strip * strips_of(layer.inputs);
  const auto input = [&](int j) { return input_strip * kTileSide + lane_index() / 4 * 2 + j; };
  const auto fetch = [&](int j) {
    return VectorState<Half>(layer.offset + lesser(input(j), layer.inputs - 1) * layer.stride() +
                             unit_strip * kTileSide + lane_index() % 4 * 4);
  };
  VectorState<Half> rows[2] = {fetch(0), fetch(1)};
  const FusedLayer& operands = FusedLayer::at(l);
  const Accumulator sums =
      tile_gradient(operands.values.at(input_strip, 0), operands.deltas.at(unit_strip, 0));
  Four moved[2] = {};
  unrolled<2>([&](int j) {
    if (input(j) < layer.inputs) moved[j] = rows[j].move(state.step, row_of_units(sums, j));
  });
  *operands.weights.at(unit_strip, input_strip) = transposed_tile(moved[0], moved[1]);
}

// The last warps begin, as they have the fewest patches.
__device__ __noinline__ inline void update_single_tiles() {
  constexpr int kWarps = layerwise_warps(true);
  const State<Half>& state = State<Half>::own();
#pragma unroll 1
  for (int index = state.group.rank() + (kWarps - 1 - warp_index()) * state.group.size();
       index < state.plan.single_tiles; index += kWarps * state.group.size()) {
    const int bias = index - state.plan.output_tiles;
    bias < 0 ? update_output_tile(index) : update_biases(bias);
  }
}

// The single tiles come first, so that their waits overlap the other warps' patches.
__device__ __forceinline__ void update_layers() {
  update_single_tiles();
#pragma unroll 1
  for (int place = warp_index(); place < State<Half>::own().plan.own_patches;) {
    place = update_patch(place);
  }
}

}  // namespace lockstep::kernels::cuda::layerwise
