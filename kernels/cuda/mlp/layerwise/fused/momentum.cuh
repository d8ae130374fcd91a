// A block finds the gradient of some bands of a fused layer's weights, and updates Muon's momentum.
//
// Mapping: the bands' deltas lie in shared memory. A warp keeps a strip of values in its registers,
//          and its warpgroup multiplies those with one band after another. A quad is the four
//          strips of a warpgroup.
#pragma once

#include "kernels/cuda/mlp/layerwise/fused/layer.cuh"
#include "kernels/cuda/mlp/layerwise/update.cuh"

namespace lockstep::kernels::cuda::layerwise {

// These are as many of a layer's bands as the work area holds.
struct Bands {
  int layer, first, count;

  // It has a row for each unit, and a column for each event.
  __device__ SharedTile deltas() const {
    return {ptx::shared_address() + kWorkArea<Half>, count * kBandUnits * kPieceRowBytes};
  }
};

// It is a barrier before it touches shared memory.
__device__ __noinline__ inline void start_to_load_deltas(Bands bands) {
  constexpr int kBandStrips = kBandUnits / kTileSide;
  const FusedLayer& layer = FusedLayer::at(bands.layer);
  const int first = bands.first * kBandStrips;
  const int strips = lesser(bands.count * kBandStrips, 2 * layer.across - first);
  const int tiles = State<Half>::own().rows() >> 4;
  __syncthreads();
#pragma unroll 1
  for (int strip = warp_index() % kBandStrips; strip < strips; strip += kBandStrips) {
#pragma unroll 4
    for (int tile = warp_index() / kBandStrips; tile < tiles;
         tile += layerwise_warps(true) / kBandStrips) {
      ptx::copy_async_past_l1(bands.deltas().at(strip, tile).own_row(),
                              layer.deltas.at(first + strip, tile));
    }
  }
}

__device__ __forceinline__ void wait_for_deltas() {
  ptx::wait_for_copies();
  sync_tiles();
}

// Lanes trade two rows of one tile for two of the other, and then have the cells of a WeightStrip.
__device__ __forceinline__ Cells cells_of_tiles(const Accumulator* tiles) {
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

// It holds the warp's strip of a quad of values, for up to 256 events. A warp past the layer's last
// strip repeats that, since its warpgroup needs it.
class ValueTiles {
 public:
  static constexpr int kTiles = 16;

  __device__ __forceinline__ ValueTiles(int l, int quad, int first)
      : pairs_(ptx::uniform((State<Half>::own().rows() >> 4) - first) >> 1) {
    const FusedLayer& layer = FusedLayer::at(l);
    const int strip = quad * kWarpgroupWarps + warp_index() % kWarpgroupWarps;
    const Fragment* from = layer.values.at(lesser(strip, 2 * layer.down - 1), first);
    unrolled<kPairs>([&](int i) {
      if (i >= pairs_) return;
      unrolled<2>([&](int n) { tiles_[i][n] = load_streaming(from + (2 * i + n) * kWarpSize); });
    });
  }

  template <int kStrips>
  __device__ __forceinline__ void add_product(Accumulator (&sums)[kStrips], SharedTile deltas) {
#pragma unroll
    for (int i = 0; i < kPairs; ++i) {
      start_warpgroup_gemm<Read::kRightTransposed>(sums, tiles_[i], deltas.at(0, 2 * i));
      if (i + 1 == pairs_) break;
    }
    finish_warpgroup_gemm(sums);
  }

 private:
  static constexpr int kPairs = kTiles / 2;

  Fragment tiles_[kPairs][2] = {};
  int pairs_;
};

// It updates some strips that lie side by side, from a product of its warpgroup.
template <int kStrips>
class MomentumStrips {
 public:
  // `left` counts units within the bands.
  __device__ __forceinline__ MomentumStrips(Bands bands, int quad, int left)
      : layer_(bands.layer),
        first_{(quad * kWarpgroupWarps + warp_index() % kWarpgroupWarps) * kTileSide,
               bands.first * kBandUnits + left} {
    clear(sums);
  }

  __device__ __forceinline__ void fetch() {
    unrolled<kStrips>([&](int i) { fetched_[i] = Update(layer_).fetch(strip(i)); });
  }

  __device__ __forceinline__ void apply() const {
    const FusedLayer& layer = FusedLayer::at(layer_);
    unrolled<kStrips>([&](int i) {
      if (first_.top >= layer.down * kPatchSide || strip(i).left >= layer.across * kPatchSide) {
        return;
      }
      Update(layer_).apply(strip(i), cells_of_tiles(sums + 2 * i), fetched_[i]);
    });
  }

  Accumulator sums[2 * kStrips];

 private:
  using Update = MomentumUpdate<Half>;

  __device__ WeightStrip strip(int i) const {
    return {first_.top, first_.left + i * kWeightStripColumns};
  }

  int layer_;
  WeightStrip first_;
  Update::Pairs fetched_[kStrips];
};

__device__ __forceinline__ int quads_in(int l) {
  return ptx::uniform(FusedLayer::at(l).down + 1) >> 1;
}

// The warpgroups take equal runs of the products, so a warp seldom needs other values.
__device__ __forceinline__ void update_from_short_batch(Bands bands) {
  const int across =
      ptx::uniform(lesser(2 * bands.count, FusedLayer::at(bands.layer).across - 2 * bands.first));
  const int products = quads_in(bands.layer) * across;
  const int warpgroup = ptx::uniform(warp_index() / kWarpgroupWarps);
  int left = products * warpgroup / kWarpgroups;
  int rest = products * (warpgroup + 1) / kWarpgroups - left;
  int quad = static_cast<unsigned>(left) / across;
  left -= quad * across;
#pragma unroll 1
  for (bool is_first = true; is_first || rest > 0; is_first = false, ++quad, left = 0) {
    ValueTiles values(bands.layer, quad, 0);
    if (is_first) wait_for_deltas();
#pragma unroll 1
    for (; left < across && rest > 0; ++left, --rest) {
      MomentumStrips<1> strips(bands, quad, left * kPatchSide);
      strips.fetch();
      values.add_product(strips.sums, bands.deltas().at(2 * left, 0));
      strips.apply();
    }
  }
}

// Warpgroups that read the same values run side by side.
__device__ __forceinline__ void update_from_long_batch(Bands bands) {
  wait_for_deltas();
#pragma unroll 1
  for (unsigned product = ptx::uniform(warp_index() / kWarpgroupWarps);
       product < quads_in(bands.layer) * bands.count; product += kWarpgroups) {
    const int quad = product / bands.count;
    const int left = (product - quad * bands.count) * kBandUnits;
    MomentumStrips<2> strips(bands, quad, left);
#pragma unroll 1
    for (int tile = 0; tile < ptx::uniform(State<Half>::own().rows() >> 4);
         tile += ValueTiles::kTiles) {
      ValueTiles(bands.layer, quad, tile)
          .add_product(strips.sums, bands.deltas().at(left / kTileSide, tile));
    }
    strips.fetch();
    strips.apply();
  }
}

// Takes the block's bands of the layer.
__device__ __forceinline__ void update_own_momentum(int l) {
  const State<Half>& state = State<Half>::own();
  const auto own_first = [&] { return state.plan.first_part - FusedLayer::at(l).first_band; };
#pragma unroll 1
  for (int first = ptx::uniform(greater(own_first(), 0));;) {
    const int end = lesser(own_first() + state.plan.own_parts, bands_in(state.layer(l)));
    const int count = ptx::uniform(lesser(end - first, state.plan.bands_at_once));
    if (count <= 0) return;
    const Bands bands{l, first, count};
    start_to_load_deltas(bands);
    const bool is_short = ptx::uniform(state.rows() <= ValueTiles::kTiles * kTileSide);
    is_short ? update_from_short_batch(bands) : update_from_long_batch(bands);
    first += count;
  }
}

}  // namespace lockstep::kernels::cuda::layerwise
