// Brings a chunk's records into the rows.
//
// Mapping: the block's last group copies, eight threads to a row, so that their reads coalesce.
//          Rows past the chunk's end get some other event, which the loss then gives no weight.
#pragma once

#include "kernels/cuda/mlp/tensor_core/block.cuh"

namespace lockstep::kernels {

template <TileKind kKind>
class TileFeed {
 public:
  __device__ TileFeed(const MlpLaunch& launch, TileBlock<kKind>& block, int warp)
      : launch_(launch), block_(block), feeds_(warp + kGroupWarps >= block.warps()) {}

  // With the next barrier, these two make the order known for kFeeders positions: from the lap's
  // first, and from `next` for a walk that comes from `start`.
  __device__ __forceinline__ void begin(int first) const {
    find_events(window_of(first) - 1);
    find_events(window_of(first));
  }

  __device__ __forceinline__ void look_ahead(int start, int next) const {
    if (window_of(next) != window_of(start)) find_events(window_of(next));
  }

  __device__ __forceinline__ void fetch_training(int start, int buffer) const {
    const unsigned* events = block_.order + static_cast<unsigned>(start) % kOrderLength;
    fetch(launch_.train_records, buffer, [&](int row) { return events[row]; });
  }

  __device__ __forceinline__ void fetch_validation(int start, Stretch events, int buffer) const {
    fetch(launch_.validation_records, buffer,
          [&](int row) { return lesser(start + row, events.end - 1) - events.begin; });
  }

 private:
  static constexpr unsigned kFeeders = kGroupWarps * kWarpSize;
  static constexpr unsigned kPerRow = kFeeders / kTileSide;
  static_assert(kOrderLength == 2 * kFeeders);

  // The ring holds two windows of positions: the one that `position` is in, and the next.
  __device__ static unsigned window_of(unsigned position) { return position / kFeeders + 1; }

  __device__ __forceinline__ void find_events(unsigned window) const {
    if (!feeds_) return;
    const unsigned own = window * kFeeders + threadIdx.x % kFeeders;
    const int event = own < block_.lap.positions.end ? block_.lap.order.event_at(own) : 0;
    const unsigned place = own % kOrderLength;
    block_.order[place] = event;
    if (place < kMaxChunkRows) block_.order[place + kOrderLength] = event;
  }

  template <class EventIn>
  __device__ __forceinline__ void fetch(const std::byte* records, int buffer,
                                        EventIn event_in) const {
    if (!feeds_) return;
    const RecordLayout& record = launch_.record;
    const int row_tiles = block_.row_tiles();
    const SharedTile first = block_.rows(block_.plan.layers[0].inputs + buffer);
    const unsigned feeder = ptx::afresh(threadIdx.x % kFeeders);
    const unsigned row = feeder / kPerRow;
    const unsigned piece = feeder % kPerRow;
    const std::byte* from[kMaxRowTiles];
#pragma unroll
    for (int k = 0; k < kMaxRowTiles; ++k) {
      const unsigned event = event_in(k * kTileSide + row);
      from[k] =
          records + piece * kPieceRowBytes + size_t{event} * static_cast<unsigned>(record.stride);
    }
    const auto copy = [&](unsigned further) {
#pragma unroll
      for (int k = 0; k < kMaxRowTiles; ++k) {
        if (k >= row_tiles) continue;
        ptx::copy_async<kPieceRowBytes>(first.at(k, 0).address_of(row, piece + further),
                                        from[k] + further * kPieceRowBytes);
      }
    };
    const unsigned pieces = static_cast<unsigned>(record.bytes) / kPieceRowBytes;
    if (piece < pieces) copy(0);
    if (pieces <= kPerRow) return;
#pragma unroll 1
    for (unsigned further = kPerRow; piece + further < pieces; further += kPerRow) copy(further);
  }

  const MlpLaunch& launch_;
  TileBlock<kKind>& block_;
  bool feeds_;
};

}  // namespace lockstep::kernels
