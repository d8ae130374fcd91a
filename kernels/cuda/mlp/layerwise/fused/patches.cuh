// A warp finds the gradient of a patch of a fused network's weights, and applies it.
//
// Mapping: the blocks take equal runs of the patches, and their warps take turns at those. Sixteen
//          in a row are mostly a square, so they share their operands in the L1 cache.
#pragma once

#include "kernels/cuda/mlp/layerwise/fused/output_layer.cuh"
#include "kernels/cuda/mlp/layerwise/update.cuh"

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
    static_assert(kMaxLayers * sizeof(FusedLayer) <= kFusedLayersBytes && sizeof(Patch) == 4);
    return shared_at<Patch>(kFusedLayersBytes);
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
        unrolled<4>(
            [&](int i) { mma(sums[i / 2][i % 2], tiles.values[i / 2], tiles.deltas[i % 2]); });
      });
}

// This is a lane's place for the state of a patch's strips.
class ResidentState {
 public:
  __device__ __forceinline__ explicit ResidentState(int place)
      : own_(shared_at<Four>(State<Half>::own().plan.state_of(place)) + lane_index()) {}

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

// `place` counts the block's patches before this one.
template <bool kIsWhole, bool kInPairs>
__device__ __forceinline__ void move_patch(Patch patch, int place) {
  const State<Half>& state = State<Half>::own();
  const bool has_place = place < state.plan.resident_patches;
  Accumulator sums[2][2] = {};
  add_gradient(sums, patch);
  const WeightUpdate<Half, WeightRowsOf<TilePair, kIsWhole>, kInPairs> update(patch.layer);
  const auto strip = [&](int i) {
    return TilePair{(2 * patch.down + i) * kTileSide, patch.across * kPatchSide};
  };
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
}

// The compiler expects divergent warps in a function that is not called right after a barrier, and
// sets up each access to device memory anew. So this calls the rest of the update itself.
template <bool kInPairs>
__device__ __noinline__ void update_by_patches() {
  update_beside_hidden_layers();
#pragma unroll 1
  for (int place = warp_index(); place < State<Half>::own().plan.own_parts;
       place += layerwise_warps(true)) {
    const Patch patch = Patch::list()[place];
    if (kInPairs && patch.is_whole) {
      move_patch<kInPairs, kInPairs>(patch, place);
    } else {
      move_patch<false, kInPairs>(patch, place);
    }
  }
}

}  // namespace lockstep::kernels::cuda::layerwise
