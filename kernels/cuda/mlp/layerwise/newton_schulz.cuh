// One block takes a layer through all of Muon's rounds, with the direction X in its shared memory.
//
// X has the layer's shorter side as its rows. Each warpgroup keeps 64 rows of the Gram matrix A in
// its registers. A round is then X = linear X + A (cubic X + quintic A X), a panel of columns at a
// time and in place.
#pragma once

#include "kernels/cuda/mlp/layerwise/muon.cuh"

namespace lockstep::kernels::cuda::layerwise {

// The first panels of X stay in shared memory. Any others are in device memory, and pass through
// the place after those.
class Panels {
 public:
  __device__ __forceinline__ explicit Panels(int l) {
    const State<Half>& state = State<Half>::own();
    const MlpLayer& layer = state.layer(l);
    is_transposed = layer.inputs > layer.outputs;
    rows = padded_side(lesser(layer.inputs, layer.outputs));
    columns = ptx::uniform(padded(greater(layer.inputs, layer.outputs)));
    const int places = state.area_bytes / kPanelBytes;
    const bool all_fit = rows * columns * static_cast<int>(sizeof(Half)) <= state.area_bytes;
    resident_ = ptx::uniform(all_fit ? places : places - 1);
    stored_ = state.array<std::byte>(state.layout.layers[l].directions[1]);
  }

  // Returns the matrix that has a strip of the layer's weights.
  template <class AnyStrip>
  __device__ __forceinline__ Matrix<Half> matrix_with(AnyStrip strip) const {
    const int bytes = (is_transposed ? strip.top : strip.left) * rows * sizeof(Half);
    std::byte* data =
        bytes < resident_ * kPanelBytes ? shared_at<std::byte>(kWorkArea<Half>) : stored_;
    return {reinterpret_cast<Half*>(data), rows};
  }

  // Returns the panel's address in shared memory.
  __device__ __forceinline__ uint32_t load(int panel) const {
    const uint32_t address =
        ptx::shared_address() + kWorkArea<Half> + lesser(panel, resident_) * kPanelBytes;
    if (panel < resident_) return address;
    __syncthreads();
    for_each_piece([&](int offset) {
      ptx::copy_async_past_l1(address + offset, stored_ + panel * kPanelBytes + offset);
    });
    ptx::wait_for_copies();
    sync_tiles();
    return address;
  }

  __device__ __forceinline__ void store(int panel) const {
    if (panel < resident_) return;
    __syncthreads();
    for_each_piece([&](int offset) {
      *reinterpret_cast<uint4*>(stored_ + panel * kPanelBytes + offset) =
          *shared_at<uint4>(kWorkArea<Half> + resident_ * kPanelBytes + offset);
    });
  }

  bool is_transposed;
  int rows, columns;

 private:
  template <class Visit>
  __device__ __forceinline__ static void for_each_piece(Visit visit) {
    unrolled<kPanelBytes / kPieceRowBytes / kThreads<Half>>(
        [&](int i) { visit((BlockTeam::rank() + i * kThreads<Half>)*kPieceRowBytes); });
  }

  int resident_;
  std::byte* stored_;
};

template <class Visit>
__device__ __forceinline__ void for_each_wide_tile(int rows, int columns, Visit visit) {
#pragma unroll 1
  for (int left = 0; left < columns; left += kMaxTile) {
    visit(Tile{0, left, rows, lesser(columns - left, int{kMaxTile})});
  }
}

// Starts to fetch an array into the L2 cache.
__device__ __forceinline__ void prefetch_bytes(const void* array, int bytes) {
  constexpr int kLineBytes = 128;
#pragma unroll 1
  for (int at = BlockTeam::rank() * kLineBytes; at < bytes; at += kThreads<Half> * kLineBytes) {
    ptx::prefetch(static_cast<const std::byte*>(array) + at);
  }
}

__device__ __noinline__ inline void prefetch_weights(int l) {
  const State<Half>& state = State<Half>::own();
  const MlpLayer& layer = state.layer(l);
  prefetch_bytes(state.job.weights + layer.offset, layer.inputs * layer.stride() * sizeof(float));
}

// The rows that pad X are 0.
__device__ __noinline__ inline void load_momentum(int l) {
  const State<Half>& state = State<Half>::own();
  const Matrix<Half> stored = state.direction(l, 0);
  prefetch_bytes(stored.data, stored.rows * state.layer(l).stride() * sizeof(Half));
  const Panels x(l);
  const Momentum<Half> momentum(l);
  const float inverse_norm = momentum.inverse_norm();
  const auto fetch = [&](Strip strip) {
    return momentum.has(strip) ? momentum.fetch(strip) : Momentum<Half>::Fetched{};
  };
  const auto store = [&](Strip strip, const auto& fetched) {
    const Cells cells = momentum.normalised(fetched, inverse_norm);
    const Matrix<Half> to = x.matrix_with(strip);
    x.is_transposed ? to.store_transposed(strip, cells) : to.store(strip, cells);
  };
  for_each_wide_tile(x.is_transposed ? x.columns : x.rows, x.is_transposed ? x.rows : x.columns,
                     [&](const Tile& tile) { WarpStrips(tile).for_each(fetch, store); });
}

__device__ __noinline__ inline void move_along_panels(int l) {
  const MlpLayer& layer = State<Half>::own().layer(l);
  const Panels x(l);
  for_each_wide_tile(layer.inputs, layer.stride(), [&](const Tile& tile) {
    move_along<Half>(l, tile, [&](WeightStrip strip) {
      const Matrix<Half> from = x.matrix_with(strip);
      return x.is_transposed ? from.load_transposed(strip) : from.load(strip).cells();
    });
  });
}

// With fewer than 256 rows, several warpgroups have the same rows of A and split a panel's columns.
template <int kRows>
class NewtonSchulzRound {
 public:
  __device__ __forceinline__ NewtonSchulzRound() {
    const int position = ptx::uniform(warp_index() / kWarpgroupWarps) * kSmallTile;
    top_ = position % kRows / kTileSide;
    left_ = position / kRows * kStrips;
  }

  __device__ __forceinline__ void run(const Panels& x, Muon::Round polynomial) {
    // The parts are as large as the registers allow.
    find_gram<kFirstStrips>(x, 0);
    unrolled<(kDepth - kFirstStrips) / kStrips>(
        [&](int part) { find_gram<kStrips>(x, kFirstStrips + part * kStrips); });
    if (kShared > 0) sync_tiles();
#pragma unroll 1
    for (int panel = 0; panel * kColumns < x.columns; ++panel) {
      update(SharedTile{x.load(panel), kRows * kPieceRowBytes}.at(0, left_), polynomial);
      x.store(panel);
    }
  }

 private:
  static constexpr int kDepth = kRows / kTileSide;
  static constexpr int kColumns = kPanelBytes / static_cast<int>(sizeof(Half)) / kRows;
  static constexpr int kStrips = kSmallTile / kTileSide;
  static constexpr int kFirstStrips = kDepth < Staging::kMaxStrips ? kDepth : Staging::kMaxStrips;
  // The registers have no room for so many of A's first columns of tiles.
  static constexpr int kShared =
      kRows == kMaxShortSide ? kSharedGramBytes / kDepth / kTileBytes : 0;

  __device__ static SharedTile shared_gram() {
    return {ptx::shared_address() + kTasksBytes, kRows * kPieceRowBytes};
  }

  __device__ int own_top() const { return top_ + warp_index() % kWarpgroupWarps; }

  template <int kCount>
  __device__ __forceinline__ void find_gram(const Panels& x, int left) {
    Accumulator sums[kCount];
    clear(sums);
#pragma unroll 1
    for (int panel = 0; panel * kColumns < x.columns; ++panel) {
      const SharedTile first{x.load(panel), kRows * kPieceRowBytes};
      start_warpgroup_gemm<Read::kLeft, Read::kRightTransposed>(
          sums, first.at(top_, 0), first.at(left, 0),
          lesser(x.columns - panel * kColumns, int{kColumns}) / kTileSide);
      finish_warpgroup_gemm(sums);
    }
    unrolled<kCount>([&](int n) {
      if (left + n < kShared) return shared_gram().at(own_top(), left + n).store(pack(sums[n]));
      gram_[left + n - kShared] = pack(sums[n]);
    });
  }

  __device__ __forceinline__ void add_gram_times(Accumulator (&sums)[kStrips],
                                                 SharedTile columns) const {
    if constexpr (kShared > 0) {
      start_warpgroup_gemm<Read::kLeft, Read::kRight>(sums, shared_gram().at(top_, 0), columns,
                                                      kShared);
    }
    start_warpgroup_gemm<Read::kRight>(sums, gram_, columns.at(kShared, 0));
    finish_warpgroup_gemm(sums);
  }

  __device__ __forceinline__ void update(SharedTile columns, Muon::Round polynomial) const {
    const SharedTile own = columns.at(own_top(), 0);
    Accumulator sums[kStrips];
    clear(sums);
    add_gram_times(sums, columns);
    __syncthreads();
    unrolled<kStrips>([&](int n) {
      Fragment values = own.at(0, n).template load<Read::kLeft>();
      unrolled<4>([&](int m) {
        const float2 pair = ptx::unpack(values.pair[m]);
        float* cells = sums[n].cell + 2 * m;
        values.pair[m] = ptx::pack(polynomial.cubic * pair.x + polynomial.quintic * cells[0],
                                   polynomial.cubic * pair.y + polynomial.quintic * cells[1]);
        cells[0] = polynomial.linear * pair.x;
        cells[1] = polynomial.linear * pair.y;
      });
      own.at(0, n).store(values);
    });
    fence_sums(sums);
    sync_tiles();
    add_gram_times(sums, columns);
    __syncthreads();
    unrolled<kStrips>([&](int n) { own.at(0, n).store(pack(sums[n])); });
  }

  int top_, left_;  // These count tiles.
  Fragment gram_[kDepth - kShared];
};

// It is a barrier before it touches shared memory.
__device__ __forceinline__ void orthogonalise_and_move(int l) {
  __syncthreads();
  load_momentum(l);
#pragma unroll 1
  for (int round = 0; round < Muon::kRounds; ++round) {
    if (round + 1 == Muon::kRounds) prefetch_weights(l);
    sync_tiles();
    const Panels x(l);
    const int rows = ptx::uniform(x.rows);
    if (rows == kSmallTile) {
      NewtonSchulzRound<kSmallTile>().run(x, Muon::round(round));
    } else if (rows < kMaxShortSide) {
      NewtonSchulzRound<2 * kSmallTile>().run(x, Muon::round(round));
    } else {
      NewtonSchulzRound<kMaxShortSide>().run(x, Muon::round(round));
    }
  }
  __syncthreads();
  move_along_panels(l);
}

}  // namespace lockstep::kernels::cuda::layerwise
