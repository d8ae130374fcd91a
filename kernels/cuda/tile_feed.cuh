// Brings a chunk's records into the rows, while the block works on the chunk before it.
//
// Mapping: the block's last 128 threads copy, eight to a row, so that their reads coalesce. Rows
//          past the chunk's end get some other event, which the loss then gives no weight.
#pragma once

#include "kernels/cuda/tile_block.cuh"

namespace lockstep::kernels {

template <TileClass kClass>
class TileFeed {
 public:
  __device__ TileFeed(const MlpLaunch& launch, TileBlock& block)
      : launch_(launch),
        block_(block),
        to_(ptx::opaque(ptx::block_address() + own_row() * block.plan.row_bytes +
                        block.plan.layers[0].inputs + own_piece())),
        known_(block.lap.positions.begin) {}

  // Makes sure that the order is known up to a whole chunk past `position`, from the next barrier.
  __device__ __forceinline__ void look_ahead(int position) {
    if (known_ - kMaxChunkRows >= position) return;
    if (feeds()) {
      const int own = known_ + threadIdx.x % kFeeders;
      const int event = own < block_.lap.positions.end ? block_.lap.order.event_at(own) : 0;
      const unsigned place = static_cast<unsigned>(own) % kOrderLength;
      block_.order[place] = event;
      if (place < kMaxChunkRows) block_.order[place + kOrderLength] = event;
    }
    known_ += kFeeders;
  }

  __device__ __forceinline__ void fetch_training(int start, int buffer) const {
    const unsigned* events = block_.order + static_cast<unsigned>(start) % kOrderLength + own_row();
    fetch(launch_.train_records, buffer, [&](int row) { return events[row]; });
  }

  __device__ __forceinline__ void fetch_validation(int start, Stretch events, int buffer) const {
    fetch(launch_.validation_records, buffer, [&](int row) {
      return lesser(start - events.begin + own_row() + row, events.end - events.begin - 1);
    });
  }

 private:
  static constexpr int kFeeders = kFewestTileWarps * kWarpSize;
  static constexpr int kPerRow = kFeeders / kTileSide;
  static_assert(kOrderLength >= kFeeders + 2 * kMaxChunkRows);

  __device__ static bool feeds() {
    return kClass.warps == kFewestTileWarps || threadIdx.x + kFeeders >= blockDim.x;
  }
  __device__ static int own_row() { return threadIdx.x % kFeeders / kPerRow; }
  __device__ static int own_piece() { return threadIdx.x % kPerRow * 16; }

  // event_in takes the first row of a row tile.
  template <class EventIn>
  __device__ __forceinline__ void fetch(const std::byte* records, int buffer,
                                        EventIn event_in) const {
    if (!feeds()) return;
    const RecordLayout& record = launch_.record;
    const int row_tiles = block_.row_tiles<kClass>();
    const int row_tile_bytes = kTileSide * block_.plan.row_bytes;
    unsigned events[kMaxRowTiles];
#pragma unroll
    for (int k = 0; k < kMaxRowTiles; ++k) events[k] = event_in(k * kTileSide);
    uint32_t to = to_ + buffer * record.bytes;
#pragma unroll 1
    for (unsigned piece = own_piece(); piece < record.bytes;
         piece += kPerRow * 16, to += kPerRow * 16) {
#pragma unroll
      for (int k = 0; k < kMaxRowTiles; ++k) {
        const size_t from = size_t{events[k]} * static_cast<unsigned>(record.stride);
        if (k < row_tiles) ptx::copy_async<16>(to + k * row_tile_bytes, records + piece + from);
      }
    }
  }

  const MlpLaunch& launch_;
  TileBlock& block_;
  uint32_t to_;
  int known_;  // the first position that is not
};

}  // namespace lockstep::kernels
