// A block takes its rows of a chunk through all layers and back, and waits for no other block.
//
// Mapping: a warp multiplies a strip of weights, straight from device memory, with two or four
//          tiles of events in shared memory. Its sums have a row for each unit.
// Layout:  a layer reads one buffer and writes the other. Values and deltas also go to device
//          memory, as the update's left and right operands. A delta's place there first holds its
//          unit's derivative.
#pragma once

#include "kernels/cuda/mlp/layerwise/embedding.cuh"
#include "kernels/cuda/mlp/layerwise/fused/layer.cuh"
#include "kernels/cuda/mlp/layerwise/loss.cuh"

namespace lockstep::kernels::cuda::layerwise {

// This is a warp's part of a layer. Its first tile counts from the block's.
template <int kCount>
struct Part {
  int strip, tile;
};

// Warps that read the same weights run side by side.
template <class Visit>
__device__ __forceinline__ void for_each_part(int strips, RowTiles rows, Visit visit) {
  constexpr int kWarps = layerwise_warps(true);
  const int bits = 2 * strips * ((rows.count + 2) >> 2) > kWarps ? 2 : 1;
  const int part_bits = 32 - __clz((rows.count - 1) >> bits);
  const int tile = (warp_index() & ((1 << part_bits) - 1)) << bits;
  if (tile >= rows.count) return;
  const auto visit_strips = [&]<int kTiles>() {
#pragma unroll 1
    for (int strip = warp_index() >> part_bits; strip < strips; strip += kWarps >> part_bits) {
      visit(Part<kTiles>{strip, tile});
    }
  };
  if (bits == 2 && tile + 2 < rows.count) return visit_strips.template operator()<4>();
  visit_strips.template operator()<2>();
}

// It holds the inputs of layer l, and later the deltas of the layer before.
class Buffer {
 public:
  __device__ __forceinline__ Buffer(int l, RowTiles rows)
      : start_(ptx::shared_address() +
               (l % 2 == 0 ? kWorkArea<Half> : State<Half>::own().plan.second_buffer)),
        tiles_(rows.count) {}

  __device__ SharedTile at(int strip, int tile) const {
    return {start_ + (strip * tiles_ + tile) * kTileBytes, kTileBytes / 2};
  }

 private:
  uint32_t start_;
  int tiles_;
};

__device__ __forceinline__ int* fused_events() {
  return shared_at<int>(State<Half>::own().plan.events);
}

enum class Direction { kForward, kBackward, kToEmbedding };

// Towards the embedding, the sums have a row for each event instead.
template <Direction kDirection, int kTiles>
__device__ __forceinline__ void add_products(Accumulator (&sums)[kTiles], int l, RowTiles rows,
                                             Part<kTiles> part) {
  struct Pair {
    Fragment tile[2];
  };
  constexpr bool kIsForward = kDirection == Direction::kForward;
  const FusedLayer& layer = FusedLayer::at(l);
  const TileMatrix weights = layer.weights;
  const Fragment* first = kIsForward ? weights.at(part.strip, 0) : weights.at(0, part.strip);
  const unsigned step = (kIsForward ? 1 : weights.across) * kWarpSize;
  const Buffer from(kIsForward ? l : l + 1, rows);
  for_each_loaded<4>(
      kIsForward ? layer.down : layer.across,
      [&](int k) {
        const Fragment* pair = first + size_t{2} * step * k;
        return Pair{{pair[0], pair[step]}};
      },
      [&](int k, const Pair& pair) {
        unrolled<2>([&](int n) {
          const Fragment tile = kIsForward ? pair.tile[n] : transposed(pair.tile[n]);
          const SharedTile events = from.at(2 * k + n, part.tile);
          constexpr Read kRead =
              kDirection == Direction::kToEmbedding ? Read::kLeftTransposed : Read::kRight;
          Fragment loaded[kTiles];
          unrolled<kTiles>([&](int t) { loaded[t] = events.at(0, t).load<kRead>(); });
          unrolled<kTiles>([&](int t) {
            kRead == Read::kLeftTransposed ? mma(sums[t], loaded[t], as_right(tile))
                                           : mma(sums[t], tile, loaded[t]);
          });
        });
      });
}

// Returns those of the lane's two units. A strip that only pads a patch reads the next layer's
// weights instead, which does no harm: no weight leads on from its units.
__device__ __forceinline__ float2 biases_of(int l, int strip) {
  return reinterpret_cast<const float2*>(
      ptx::in_device_memory(FusedLayer::at(l).biases))[strip * 8 + lane_index() / 4];
}

__device__ __forceinline__ Accumulator with_biases(Accumulator sums, float2 biases) {
  unrolled<8>([&](int i) { sums.cell[i] += i / 2 % 2 == 0 ? biases.x : biases.y; });
  return sums;
}

// A step of Muon is so long that values would leave the L2 cache before their use anyway.
__device__ __forceinline__ void store_values(Fragment* to, const Fragment& values) {
  if (State<Half>::own().job.config.uses_muon) return store_streaming(to, values);
  *to = values;
}

// Returns what an embedding reads for a strip of the block's rows.
__device__ __forceinline__ Cells read_events(const InputColumns<Half>& columns, int tile) {
  return columns.read([&](int row) { return fused_events()[tile * kTileSide + row]; });
}

// Returns the columns of a strip, or of the layer's last if the strip only pads it.
__device__ __forceinline__ InputColumns<Half> columns_of(int strip) {
  return InputColumns<Half>(
      {0, lesser(strip * kTileSide, (State<Half>::own().layer(0).inputs - 1) & -kTileSide)});
}

__device__ __noinline__ inline void embed_rows(RowTiles rows) {
  const bool trains = State<Half>::own().trains();
  for_each_part(2 * FusedLayer::at(0).down, rows, [&]<int kTiles>(Part<kTiles> part) {
    const InputColumns<Half> columns = columns_of(part.strip);
    Cells cells[kTiles / 2];
    unrolled<kTiles / 2>([&](int i) { cells[i] = read_events(columns, part.tile + 2 * i); });
    const SharedTile kept = Buffer(0, rows).at(part.strip, part.tile);
    Fragment* stored = FusedLayer::at(0).values.at(part.strip, rows.first + part.tile);
    unrolled<kTiles>([&](int t) {
      Cells& strip = cells[t / 2];
      if (t % 2 == 0) columns.embed(strip);
      const Fragment tile = transposed_tile(strip.row[t % 2 * 2], strip.row[t % 2 * 2 + 1]);
      kept.at(0, t).store(tile);
      if (trains) store_values(stored + t * kWarpSize, tile);
    });
  });
}

// Applies dropout to the two tiles from `tile` on, which a draw spans.
__device__ __forceinline__ void drop_units(ActivatedTile* tiles, int l, int strip, int tile) {
  const State<Half>& state = State<Half>::own();
  const Dropout& dropout = state.dropout;
  const int position = state.chunk.start + tile * kTileSide + lane_index() % 4 * 2;
  const Words even = dropout.bits(l, position, strip * 8 + lane_index() / 4);
  const Words odd = dropout.bits(l, position + 1, strip * 8 + lane_index() / 4);
  unrolled<2>([&](int t) {
    Fragment factors;
    unrolled<4>([&](int m) {
      const int j = 2 * t + m / 2;
      const uint32_t bits = __byte_perm(even.word[j], odd.word[j], m % 2 == 0 ? 0x5410 : 0x7632);
      factors.pair[m] =
          __vcmpgeu2(bits, dropout.threshold * 0x10001U) & ptx::pack(dropout.scale, dropout.scale);
    });
    tiles[t] = {tiles[t].values * factors, tiles[t].derivatives * factors};
  });
}

__device__ __forceinline__ void pass_forward(int l, RowTiles rows, bool trains) {
  const State<Half>& state = State<Half>::own();
  for_each_part(2 * FusedLayer::at(l).across, rows, [&]<int kTiles>(Part<kTiles> part) {
    const float2 biases = biases_of(l, part.strip);
    Accumulator sums[kTiles] = {};
    add_products<Direction::kForward>(sums, l, rows, part);
    ActivatedTile tiles[kTiles];
    with_activation(state.job.shape.activation, [&](auto function) {
      unrolled<kTiles>(
          [&](int t) { tiles[t] = ActivatedTile::of(function, with_biases(sums[t], biases)); });
    });
    const int first = rows.first + part.tile;
    if (trains && state.dropout.threshold > 0) {
      unrolled<kTiles / 2>([&](int i) { drop_units(tiles + 2 * i, l, part.strip, first + 2 * i); });
    }
    const SharedTile kept = Buffer(l + 1, rows).at(part.strip, part.tile);
    Fragment* values = FusedLayer::at(l + 1).values.at(part.strip, first);
    Fragment* derivatives = FusedLayer::at(l).deltas.at(part.strip, first);
    unrolled<kTiles>([&](int t) {
      kept.at(0, t).store(tiles[t].values);
      if (!trains) return;
      store_values(values + t * kWarpSize, tiles[t].values);
      derivatives[t * kWarpSize] = tiles[t].derivatives;
    });
  });
}

// Leaves the sums of two tiles of a layer's deltas for its biases.
__device__ __forceinline__ void sum_for_biases(int l, int strip, int tile, const Fragment* deltas) {
  const FusedLayer& layer = FusedLayer::at(l);
  float sums[4] = {};
  unrolled<2>([&](int t) { ptx::mma(sums, deltas[t].pair, kOnes, kOnes); });
  if (lane_index() % 4 != 0 || strip >= layer.bias_strips) return;
  ptx::in_device_memory(layer.bias_sums)[tile * (State<Half>::own().layout.vector_size >> 2) +
                                         strip * 8 + lane_index() / 4] = {sums[0], sums[2]};
}

// A warp takes one tile of events, and 16 of its lanes find their loss.
__device__ __noinline__ inline void pass_through_outputs(RowTiles rows) {
  const State<Half>& state = State<Half>::own();
  const int l = state.job.shape.last();
  const int tile = warp_index();
  const int outputs = state.layer(l).outputs;
  float* logits = shared_at<float>(state.plan.logits) +
                  tile * outputs * kTileSide;  // [output][row of the tile]
  const auto for_each_logit = [&](int strip, auto visit) {
    unrolled<8>([&](int i) {
      const int output = strip * kTileSide + lane_index() / 4 * 2 + i / 2 % 2;
      if (output < outputs) visit(i, logits[output * kTileSide + Accumulator::column(i)]);
    });
  };
  const int row = (rows.first + tile) * kTileSide + lane_index() % kTileSide;
  const bool trains = state.trains();
  RowLoss<Half> loss;
  if (trains) loss.fetch(row, fused_events()[tile * kTileSide + lane_index() % kTileSide]);
#pragma unroll 1
  for (int strip = 0; strip * kTileSide < outputs; ++strip) {
    const float2 biases = biases_of(l, strip);
    Accumulator sums[1] = {};
    add_products<Direction::kForward>(sums, l, rows, Part<1>{strip, tile});
    sums[0] = with_biases(sums[0], biases);
    for_each_logit(strip, [&](int i, float& logit) { logit = sums[0].cell[i]; });
  }
  __syncwarp();
  const OutputSpan own{logits + lane_index(), kTileSide, outputs};
  if (!trains) {
    if (lane_index() >= kTileSide || row >= state.chunk.rows()) return;
    for (int k = 0; k < outputs; ++k) state.outputs_of(row)[k] = own[k];
    return;
  }
  if (lane_index() < kTileSide) loss.differentiate(own);
  __syncwarp();
  const Buffer kept(l + 1, rows);
  const TileMatrix stored = FusedLayer::at(l).deltas;
  unrolled<kFewOutputs / kTileSide>([&](int strip) {
    Accumulator deltas{};
    for_each_logit(strip, [&](int i, float delta) { deltas.cell[i] = delta; });
    kept.at(strip, tile).store(pack(deltas));
    *stored.at(strip, rows.first + tile) = as_right(pack(deltas));
  });
}

// Finds the deltas of the layer before. Muon takes them as they lie in shared memory.
__device__ __forceinline__ void pass_back(int l, RowTiles rows) {
  for_each_part(2 * FusedLayer::at(l).down, rows, [&]<int kTiles>(Part<kTiles> part) {
    Fragment* stored = FusedLayer::at(l - 1).deltas.at(part.strip, rows.first + part.tile);
    Fragment deltas[kTiles];
    unrolled<kTiles>([&](int t) { deltas[t] = stored[t * kWarpSize]; });
    Accumulator sums[kTiles] = {};
    add_products<Direction::kBackward>(sums, l, rows, part);
    const SharedTile kept = Buffer(l, rows).at(part.strip, part.tile);
    unrolled<kTiles>([&](int t) {
      deltas[t] = deltas[t] * pack(sums[t]);
      kept.at(0, t).store(deltas[t]);
    });
    if (State<Half>::own().job.config.uses_muon) {
      __syncwarp();
      unrolled<kTiles>([&](int t) {
        stored[t * kWarpSize] = *ptx::at_address<Fragment>(kept.at(0, t).own_row());
      });
    } else {
      unrolled<kTiles>([&](int t) { stored[t * kWarpSize] = as_right(deltas[t]); });
    }
    unrolled<kTiles / 2>([&](int i) {
      sum_for_biases(l - 1, part.strip, rows.first + part.tile + 2 * i, deltas + 2 * i);
    });
  });
}

__device__ __noinline__ inline void pass_back_to_embedding(RowTiles rows) {
  const int strips = strips_of(State<Half>::own().layer(0).inputs);
  for_each_part(strips, rows, [&]<int kTiles>(Part<kTiles> part) {
    Accumulator sums[kTiles] = {};
    add_products<Direction::kToEmbedding>(sums, 0, rows, part);
    const InputColumns<Half> columns = columns_of(part.strip);
#pragma unroll 1
    for (int tile = part.tile; tile < part.tile + kTiles; tile += 2) {
      Cells deltas;
      unrolled<4>([&](int j) { deltas.row[j] = row_of_units(sums[j / 2], j % 2); });
      sum_embedding_gradient(columns, {(rows.first + tile) * kTileSide, part.strip * kTileSide},
                             read_events(columns, tile), deltas);
      unrolled<2>([&](int t) { sums[t] = sums[kTiles - 2 + t]; });
    }
  });
}

__device__ __noinline__ inline void pass_all_forward(RowTiles rows) {
  const bool trains = State<Half>::own().trains();
#pragma unroll 1
  for (int l = 0; l < State<Half>::own().job.shape.depth - 1; ++l) {
    pass_forward(l, rows, trains);
    __syncthreads();
  }
}

// The last warps sum the outputs' deltas.
__device__ __noinline__ inline void pass_all_back(RowTiles rows) {
  const int last = State<Half>::own().job.shape.depth - 1;
  if (const int turn = layerwise_warps(true) - 1 - warp_index(); turn < rows.count) {
    const SharedTile kept = Buffer(last + 1, rows).at(turn & 1, turn & -2);
    const Fragment deltas[] = {kept.load<Read::kLeft>(), kept.at(0, 1).load<Read::kLeft>()};
    sum_for_biases(last, turn & 1, rows.first + (turn & -2), deltas);
  }
#pragma unroll 1
  for (int l = last; l > 0; --l) {
    pass_back(l, rows);
    if (l > 1) __syncthreads();
  }
}

// Goes on to the block's first or next rows, and returns false if there are none. It finds the
// first events while the group's other blocks end the last chunk.
__device__ __noinline__ inline bool begin_rows(bool is_first) {
  State<Half>& state = State<Half>::own();
  const int top = is_first
                      ? state.group.rank() * state.plan.rows
                      : state.row_tiles.first * kTileSide + state.group.size() * state.plan.rows;
  const int rows = lesser(state.plan.rows, state.rows() - top);
  if (!is_first) {
    if (rows <= 0) return false;
    __syncthreads();
  }
  if (BlockTeam::leads()) state.row_tiles = {top >> 4, rows >> 4};
  if (const int row = kThreads<Half> - 1 - BlockTeam::rank(); row < rows) {
    fused_events()[row] = state.event_in(top + row);
  }
  return true;
}

// It holds no value across its calls, since each would be spilled.
__device__ __forceinline__ void run_passes() {
  const State<Half>& state = State<Half>::own();
  begin_rows(true);
  state.group.wait();
  if (ptx::uniform(state.row_tiles.count <= 0)) return;
#pragma unroll 1
  do {
    __syncthreads();
    embed_rows(state.row_tiles);
    __syncthreads();
    pass_all_forward(state.row_tiles);
    if (warp_index() < state.row_tiles.count) pass_through_outputs(state.row_tiles);
    if (!ptx::uniform(state.trains())) continue;
    __syncthreads();
    pass_all_back(state.row_tiles);
    if (!ptx::uniform(state.job.shape.embedding.exists())) continue;
    __syncthreads();
    pass_back_to_embedding(state.row_tiles);
  } while (ptx::uniform(begin_rows(false)));
}

}  // namespace lockstep::kernels::cuda::layerwise
