// This file copies events to shared memory a stage at a time, while the lanes use the stage before.
//
// Mapping: a lane finds one event of the stage and copies its labels. It copies the inputs too if
//          they are few. Otherwise all lanes copy each event's, so that their reads coalesce.
#pragma once

#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {

struct StagedEvent {
  const float* inputs;
  const float* labels;

  __device__ float weight() const { return labels[0]; }
  __device__ const float* targets() const { return labels + 1; }
};

struct EventSource {
  const EventView& events;
  EventOrder order;
  bool labelled;
};

constexpr int kFewInputs = 8;  // That many fill a sector of memory.

// Starts to copy the first stage of `positions` to the rows at offset `rows`.
template <int kLanes>
__device__ __noinline__ void fetch_stage(const EventSource source, const OnlineStage stage,
                                         const IndexRange positions, int rows) {
  constexpr unsigned kBytes = sizeof(float);
  const EventView events = source.events;
  const int count = lesser(stage.events, positions.end - positions.begin);
  const int lane = lane_index() % kLanes;
  const unsigned width = events.input_count;
  const uint32_t first_row = ptx::opaque(ptx::shared_address() + rows * kBytes);
  const uint32_t row_bytes = stage.stride * kBytes;
  const unsigned own = lane < count ? source.order.event_at(positions.begin + lane) : 0;
  if (lane < count) {
    const uint32_t row = first_row + lane * row_bytes;
    const auto copy = [&](int column, const float* from) {
      ptx::copy_async<kBytes>(row + column * kBytes, from);
    };
    if (source.labelled) copy(stage.labels, events.weights + own);
#pragma unroll 1
    for (int k = 0; source.labelled && k < events.target_count; ++k) {
      copy(stage.labels + 1 + k, row_of(events.targets, own, events.target_count) + k);
    }
#pragma unroll 1
    for (int i = 0; width <= kFewInputs && i < width; ++i) {
      copy(i, events.inputs + size_t{own} * width + i);
    }
  }
#pragma unroll 1
  for (int input = lane; width > kFewInputs && input - lane < width; input += kLanes) {
    const auto* column = reinterpret_cast<const std::byte*>(events.inputs + input);
    uint32_t to = first_row + input * kBytes;
#pragma unroll 4
    for (int row = 0; row < count; ++row, to += row_bytes) {
      const size_t event = __shfl_sync(kFullMask, own, lane_index() - lane + row);
      if (input < width) ptx::copy_async<kBytes>(to, column + event * (width * kBytes));
    }
  }
}

template <OnlineVariant kVariant>
class OnlineLoader {
 public:
  __device__ explicit OnlineLoader(const EventView& events)
      : stage_(OnlineStage::of(events, kVariant)),
        origin_(lane_index() / kVariant.lanes * stage_.floats_per_job()) {}

  // Calls visit(position, event), and adds the losses that it returns to `loss`. Returns the last
  // event, which must exist and stays until the next call. Shared memory must start as zero.
  template <class Visit>
  __device__ __forceinline__ StagedEvent for_each(const EventSource& source, IndexRange positions,
                                                  double& loss, Visit visit) const {
    fetch_stage<kVariant.lanes>(source, stage_, positions, rows_of(0));
    for (int buffer = 0;; buffer ^= 1) {
      ptx::wait_for_copies();
      __syncwarp();
      int position = positions.begin;
      positions.begin += lesser(stage_.events, positions.end - position);
      fetch_stage<kVariant.lanes>(source, stage_, positions, rows_of(buffer ^ 1));

      float sum = 0;
      int row = rows_of(buffer);
#pragma unroll 1
      do {
        sum += visit(position, event_at(row));
        row += stage_.stride;
      } while (++position < positions.begin);
      loss += sum;
      if (position == positions.end) return event_at(row - stage_.stride);
    }
  }

 private:
  __device__ int rows_of(int buffer) const {
    return origin_ + buffer * stage_.events * stage_.stride;
  }

  __device__ StagedEvent event_at(int row) const {
    return {shared_at<float>(0) + row, shared_at<float>(0) + row + stage_.labels};
  }

  OnlineStage stage_;
  int origin_;
};

}  // namespace lockstep::kernels::cuda
