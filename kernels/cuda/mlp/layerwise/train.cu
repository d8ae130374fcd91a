// This kernel trains networks of any size a layer at a time. Its blocks stay for the whole launch.
// Each network has a group of them, which grows when other networks end.
#include "kernels/common/mlp/weight_average.hpp"
#include "kernels/cuda/mlp/layerwise/chunk.cuh"
#include "kernels/cuda/mlp/layerwise/leader.cuh"

namespace lockstep::kernels::cuda {
namespace layerwise {
namespace {

template <class T>
__device__ MomentFormat moment_format() {
  const State<T>& state = State<T>::own();
  const TrainConfig& config = state.job.config;
  if (!kIsHalf<T> || config.uses_muon || config.optimizer.rule != UpdateRule::kAdam) return {};
  const int events = state.launch.problem.train.count;
  const IndexRange window = state.launch.window.batches(config.batch_size, events);
  const uint32_t batches = (events - 1) / config.batch_size + 1;
  const uint32_t step =
      state.group.segment().slice.epoch * batches + state.chunk.batch_start / config.batch_size;
  return {true, state.chunk.batch_start > window.begin, state.chunk.batch_end < window.end,
          step * kGoldenRatio & 0xFFFF};
}

// Goes on to the segment's first or next chunk, and returns false if there is none.
template <class T>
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
  if (!is_first && state.trains() && state.chunk.ends_batch()) {
    const float fraction = average_fraction(config, events, slice.epoch, state.chunk);
    if (fraction > 0) update_average<T>(fraction, state.chunk.batch_end == events);
    if (fraction > 0 && chunk.rows() == 0) state.group.sync();
  }
  if (chunk.rows() == 0) return false;
  const TaskList needed{state.group.segment().kind, state.group.size(), whole_strips(chunk.rows()),
                        chunk.ends_batch()};
  const bool keeps_tasks = needed == state.tasks;
  __syncthreads();
  if (BlockTeam::leads()) {
    state.tasks = needed;
    state.chunk = chunk;
    if (is_first) {
      state.dropout = Dropout::of_epoch(config, slice.epoch);
      state.rate = config.optimizer.rate_in(slice.epoch, config.epochs);
      state.steps = state.group.segment().steps;
    }
    if (state.trains() && chunk.starts_batch()) {
      const float scale = 1 / (static_cast<float>(chunk.batch_rows()) * state.launch.delta_scale);
      state.step = state.steps.next(config.optimizer, state.rate, scale);
      state.moments = moment_format<T>();
    }
  }
  __syncthreads();
  if (!keeps_tasks) list_tasks<T>();
  return true;
}

template <class T>
__device__ __noinline__ bool join(LayerwiseJob& shared, const LayerwiseLaunch& launch) {
  State<T>& state = State<T>::own();
  if (!state.group.join(shared)) return false;
  if (BlockTeam::leads()) {
    state.job = shared.job;
    state.launch = shared.launch;
    state.launch.stop = launch.stop;
    state.area_bytes = launch.area_bytes;
    state.tasks = {};
    state.layout = LayerwiseLayout::of(state.job, state.launch.problem);
  }
  __syncthreads();
  return true;
}

// Returns the next assignment, or else the job that has most work left for each of its blocks and
// can use one more, or else -1.
__device__ __noinline__ int choose_job(const LayerwiseLaunch& launch) {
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

template <class T>
__device__ __forceinline__ void work_on_jobs(const LayerwiseLaunch& launch) {
  for (int job = choose_job(launch); job >= 0; job = choose_job(launch)) {
    if (!join<T>(launch.jobs[job], launch)) continue;
    BlockGroup& group = State<T>::own().group;
    Leader<T> leader(launch.jobs[job]);
    while (ptx::uniform(group.rank() == 0 ? leader.announce_segment() : group.await_segment())) {
#pragma unroll 1
      for (bool is_first = true; ptx::uniform(begin_chunk<T>(is_first)); is_first = false) {
        run_chunk<T>();
      }
    }
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads<T>, kIsHalf<T> ? 1 : 2)
    train(const __grid_constant__ LayerwiseLaunch launch) {
#if __CUDA_ARCH__ < 800
  if constexpr (kIsHalf<T>) {
    __trap();  // The host checks the kernel's version before it offers mixed precision.
  } else
#endif
    work_on_jobs<T>(launch);
}

}  // namespace
}  // namespace layerwise

Kernel<LayerwiseLaunch> layerwise_kernel(bool mixed_precision) {
  return ptx::entry(mixed_precision ? layerwise::train<layerwise::Half> : layerwise::train<float>);
}

}  // namespace lockstep::kernels::cuda
