// This file copies a chunk's records into the rows.
//
// Mapping: the block's last warpgroup copies, eight threads to a row, so that their reads coalesce.
//          Rows past the chunk's end get some other event, which the loss then gives no weight.
#pragma once

#include "kernels/cuda/mlp/tensor_core/block.cuh"

namespace lockstep::kernels::cuda {

template <TensorCoreKind kKind>
class RecordLoader {
 public:
  __device__ RecordLoader(const MlpLaunch& launch, TensorCoreBlock<kKind>& block, int warp)
      : launch_(launch), block_(block), is_loader_(warp + kWarpgroupWarps >= block.warps()) {}

  // After the next barrier, these two have put the events of kLoaderThreads positions in the ring:
  // those from the slice's first, or those from `next` when the chunk before began at `start`.
  __device__ __forceinline__ void begin(int first) const {
    find_events(segment_of(first) - 1);
    find_events(segment_of(first));
  }

  __device__ __forceinline__ void look_ahead(int start, int next) const {
    if (segment_of(next) != segment_of(start)) find_events(segment_of(next));
  }

  __device__ __forceinline__ void fetch_training(int start, int buffer) const {
    const unsigned* events = block_.order + static_cast<unsigned>(start) % kOrderLength;
    fetch(launch_.train_records, buffer, [&](int row) { return events[row]; });
  }

  // This needs no ring, and fills the first buffer. Each of a row's threads finds another event.
  __device__ __forceinline__ void fetch_training_at(int start) const {
    if (!is_loader_) return;
    const unsigned thread = threadIdx.x % kLoaderThreads;
    const int own = event_at(start + thread % kMaxRowTiles * kTileSide + thread / kPerRow);
    fetch(launch_.train_records, 0, [&](int row) {
      return __shfl_sync(kFullMask, own, lane_index() / kPerRow * kPerRow + row / kTileSide);
    });
  }

  __device__ __forceinline__ void fetch_validation(int start, IndexRange events, int buffer) const {
    fetch(launch_.validation_records, buffer,
          [&](int row) { return lesser(start + row, events.end - 1) - events.begin; });
  }

 private:
  static constexpr unsigned kLoaderThreads = kWarpgroupWarps * kWarpSize;
  static constexpr unsigned kPerRow = kLoaderThreads / kTileSide;
  static_assert(kOrderLength == 2 * kLoaderThreads);

  // The ring holds two segments of positions: the one that `position` is in, and the next.
  __device__ static unsigned segment_of(unsigned position) { return position / kLoaderThreads + 1; }

  __device__ __forceinline__ int event_at(unsigned position) const {
    return position < block_.slice.positions.end ? block_.slice.order.event_at(position) : 0;
  }

  __device__ __forceinline__ void find_events(unsigned segment) const {
    if (!is_loader_) return;
    const unsigned own = segment * kLoaderThreads + threadIdx.x % kLoaderThreads;
    const int event = event_at(own);
    const unsigned slot = own % kOrderLength;
    block_.order[slot] = event;
    if (slot < kMaxChunkRows) block_.order[slot + kOrderLength] = event;
  }

  template <class EventIn>
  __device__ __forceinline__ void fetch(const std::byte* records, int buffer,
                                        EventIn event_in) const {
    if (!is_loader_) return;
    const RecordLayout& record = launch_.record;
    const int row_tiles = block_.row_tiles();
    const SharedTile first = block_.rows(block_.plan.layers[0].inputs + buffer);
    const unsigned thread = ptx::opaque(threadIdx.x % kLoaderThreads);
    const unsigned row = thread / kPerRow;
    const unsigned piece = thread % kPerRow;
    const std::byte* from[kMaxRowTiles];
#pragma unroll
    for (int k = 0; k < kMaxRowTiles; ++k) {
      const unsigned event = event_in(k * kTileSide + row);
      from[k] =
          records + piece * kPieceRowBytes + size_t{event} * static_cast<unsigned>(record.stride);
    }
    const auto copy = [&](unsigned offset) {
#pragma unroll
      for (int k = 0; k < kMaxRowTiles; ++k) {
        if (k >= row_tiles) continue;
        ptx::copy_async<kPieceRowBytes>(first.at(k, 0).address_of(row, piece + offset),
                                        from[k] + offset * kPieceRowBytes);
      }
    };
    const unsigned pieces = static_cast<unsigned>(record.bytes) / kPieceRowBytes;
    if (piece < pieces) copy(0);
    if (pieces <= kPerRow) return;
#pragma unroll 1
    for (unsigned offset = kPerRow; piece + offset < pieces; offset += kPerRow) copy(offset);
  }

  const MlpLaunch& launch_;
  TensorCoreBlock<kKind>& block_;
  bool is_loader_;
};

}  // namespace lockstep::kernels::cuda
