// The blocks of a layerwise kernel stay for the whole launch. Each network has a group of them,
// which grows when other networks end.
//
// A Method has the Operand of its products and two functions. plan() follows any change of the
// chunks or the group, and ends with a barrier. run_chunk() ends by arriving at the group's
// barrier, and the next call waits there.
#pragma once

#include "kernels/common/mlp/weight_average.hpp"
#include "kernels/cuda/mlp/layerwise/leader.cuh"
#include "kernels/cuda/mlp/layerwise/vectors.cuh"

namespace lockstep::kernels::cuda::layerwise {

// Within a segment, a step's format follows from the last one's without any division.
template <class T>
__device__ void set_moment_format(const Chunk& chunk, bool is_first) {
  State<T>& state = State<T>::own();
  const TrainConfig& config = state.job.config;
  MomentFormat& format = state.moments;
  if (!kIsHalf<T> || config.optimizer.rule != UpdateRule::kAdam) {
    format = {};
    return;
  }
  if (is_first) {
    const int events = state.launch.problem.train.count;
    state.window_batches = state.launch.window.batches(config.batch_size, events);
    const uint32_t batches = (events - 1) / config.batch_size + 1;
    format.dither = kGoldenRatio * (state.group.segment().slice.epoch * batches +
                                    chunk.batch_start / config.batch_size);
  }
  format = {true, chunk.batch_start > state.window_batches.begin,
            chunk.batch_end < state.window_batches.end,
            (format.dither + (is_first ? 0 : kGoldenRatio)) & 0xFFFF};
}

// Goes on to the segment's first or next chunk, and returns false if there is none.
template <class Method, class T = typename Method::Operand>
__device__ __noinline__ bool begin_chunk(bool is_first) {
  State<T>& state = State<T>::own();
  const TrainConfig& config = state.job.config;
  const EpochSlice& slice = state.group.segment().slice;
  const int events = state.launch.problem.train.count;
  const int rows = state.layout.rows;
  const int batch_size = state.trains() ? config.batch_size : rows;
  const Chunk chunk = is_first
                          ? Chunk::at(slice.positions.begin, slice.positions.end, batch_size, rows)
                          : state.chunk.next(slice.positions.end, batch_size);
  const bool has_stepped = !is_first && state.trains() && state.chunk.ends_batch();
  const float fraction =
      has_stepped ? average_fraction(config, events, slice.epoch, state.chunk) : 0;
  if (fraction > 0 || chunk.rows() == 0) state.group.wait();
  if (fraction > 0) update_average<T>(fraction, state.chunk.batch_end == events);
  if (fraction > 0 && chunk.rows() == 0) state.group.sync();
  if (chunk.rows() == 0) return false;
  const TaskList needed{state.group.segment().kind, state.group.size(), whole_strips(chunk.rows()),
                        chunk.ends_batch()};
  const bool keeps_tasks = needed == state.tasks;
  __syncthreads();
  // Three warps share this, as each part is one long chain of instructions.
  const bool starts_step = state.trains() && chunk.starts_batch();
  if (BlockTeam::leads()) {
    state.tasks = needed;
    state.chunk = chunk;
    if (is_first) state.dropout = Dropout::of_epoch(config, slice.epoch);
    // The next step must have the same plan.
    state.residence = Residence{!is_first && state.residence.after,
                                slice.positions.end - chunk.batch_end >= batch_size};
  } else if (BlockTeam::rank() == kWarpSize) {
    if (is_first) {
      state.rate = config.optimizer.rate_in(slice.epoch, config.epochs);
      state.steps = state.group.segment().steps;
    }
    const float scale = 1 / (static_cast<float>(chunk.batch_rows()) * state.launch.delta_scale);
    if (starts_step) state.step = state.steps.next(config.optimizer, state.rate, scale);
  } else if (BlockTeam::rank() == 2 * kWarpSize && starts_step) {
    set_moment_format<T>(chunk, is_first);
  }
  __syncthreads();
  if (!keeps_tasks) Method::plan();
  return true;
}

template <class T>
__device__ __noinline__ bool join(LayerwiseJob& shared, const LayerwiseLaunch& launch,
                                  bool is_fused) {
  State<T>& state = State<T>::own();
  if (!state.group.join(shared.control, shared.max_blocks)) return false;
  if (BlockTeam::leads()) {
    state.job = shared.job;
    state.launch = shared.launch;
    state.launch.stop = launch.stop;
    state.area_bytes = launch.area_bytes;
    state.is_fused = is_fused;
    state.tasks = {};
    state.layout = LayerwiseLayout::of(state.job, state.launch.problem);
  }
  __syncthreads();
  return true;
}

// Returns the next assignment, or else the job that has most work left for each of its blocks and
// can use one more, or else -1.
__device__ __noinline__ inline int choose_job(const LayerwiseLaunch& launch) {
  const auto turn =
      static_cast<int>(BlockTeam::max(BlockTeam::leads() ? atomicAdd(launch.taken, 1) : 0));
  if (turn < launch.assignment_count) return launch.assignments[turn];
  float most = 0;
  int chosen = -1;
  BlockTeam::for_each(launch.job_count, [&](int i) {
    const volatile GroupControl& control = launch.jobs[i].control;
    const auto blocks = static_cast<int>(control.joined);
    const float work = control.remaining_work / static_cast<float>(greater(blocks, 1));
    if (blocks >= launch.jobs[i].max_blocks || work <= most) return;
    most = work;
    chosen = i;
  });
  return static_cast<int>(BlockTeam::max(most == BlockTeam::max(most) ? chosen : -1));
}

template <class Method, class T = typename Method::Operand>
__device__ __forceinline__ void work_on_jobs(const LayerwiseLaunch& launch) {
  for (int job = 0; (job = ptx::uniform(choose_job(launch))) >= 0;) {
    if (!ptx::uniform(join<T>(launch.jobs[job], launch, Method::kIsFused))) continue;
    BlockGroup& group = State<T>::own().group;
    Leader<T> leader(launch, job);
    while (ptx::uniform(ptx::uniform(group.rank()) == 0 ? leader.announce_segment()
                                                        : group.await_segment())) {
#pragma unroll 1
      for (bool is_first = true; ptx::uniform(begin_chunk<Method>(is_first)); is_first = false) {
        Method::run_chunk();
      }
    }
  }
}

template <class Method, class T = typename Method::Operand>
__global__ void __launch_bounds__(kThreads<T>, kIsHalf<T> ? 1 : 2)
    train(const __grid_constant__ LayerwiseLaunch launch) {
#if __CUDA_ARCH__ < 800
  if constexpr (kIsHalf<T>) {
    __trap();  // The host checks the kernel's version before it offers mixed precision.
  } else
#endif
    work_on_jobs<Method>(launch);
}

}  // namespace lockstep::kernels::cuda::layerwise
