// A group's leader cuts its job's epochs into segments, and scores each epoch by itself.
#pragma once

#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/layerwise/state.cuh"

namespace lockstep::kernels::cuda::layerwise {

// All threads of the block have their own, and call each function.
template <class T>
class Leader {
 public:
  __device__ Leader(const LayerwiseLaunch& launch, int job)
      : shared_(launch.jobs[job]), taken_(launch.taken), assignments_(launch.assignment_count) {}

  // Returns false instead if the job is over for this launch.
  __device__ __noinline__ bool announce_segment() {
    while (!is_in_epoch_ || (is_done(train_) && is_done(validation_))) {
      if (is_in_epoch_) end_window();
      if ((is_in_epoch_ && !state().launch.window.repeats) || !begin_window()) {
        state().group.dismiss();
        return false;
      }
    }
    const MlpLaunch& launch = state().launch;
    if (launch.window.repeats &&
        __syncthreads_or(BlockTeam::leads() && *launch.stop == kStopAtOnce)) {
      if (BlockTeam::leads()) state().job.progress->seconds += BlockTeam::clock();
      state().group.dismiss();
      return false;
    }
    state().group.announce(next_segment());
    return true;
  }

 private:
  // A block that joins waits for a segment's end. None comes unasked while jobs wait their turn.
  static constexpr int kChunksPerSegment = 16;
  static constexpr int kChunksInCrowd = 64;

  __device__ static State<T>& state() { return State<T>::own(); }
  __device__ static bool is_done(const EpochSlice& slice) {
    return slice.positions.begin == slice.positions.end;
  }
  __device__ static double* losses() {
    return state().template array<double>(state().layout.losses);
  }

  // Equal networks that start together would all wait for device memory in the same phases, and all
  // leave it idle in the others. So each waits for its own fraction of about a step.
  __device__ void stagger() const {
    constexpr double kSecondsPerWeight = 4e-9;
    const double step =
        kSecondsPerWeight * state().job.shape.size_without_table() / shared_.assigned_blocks;
    const double end = BlockTeam::clock() + step * (blockIdx.x * kGoldenRatio & 0xFFFF) * 0x1p-16;
    while (BlockTeam::clock() < end) ptx::pause();
  }

  __device__ bool begin_window() {
    const MlpJob& job = state().job;
    const MlpLaunch& launch = state().launch;
    if (!__syncthreads_or(needs_epoch(job))) return false;
    if (launch.window.repeats && BlockTeam(launch.stop).stop_requested()) return false;
    const bool is_first = !is_in_epoch_;
    if (is_first) {
      // inspect() has used this memory.
      const MlpEmbedding& embedding = job.shape.embedding;
      auto* sums = state().template array<int64_t>(state().layout.table_sums);
      BlockTeam::for_each(embedding.levels * embedding.width, [&](int i) { sums[i] = 0; });
    }
    is_in_epoch_ = true;
    if (launch.window.starts_epoch) {
      BlockTeam::for_each(state().layout.rows, [](int row) { losses()[row] = 0; });
    }
    train_ = launch.window.slice_of(job, launch.problem.train.count);
    validation_.positions = {0, launch.window.validation.end - launch.window.validation.begin};
    if (BlockTeam::leads()) {
      state().steps = job.progress->steps;
      job.progress->seconds -= BlockTeam::clock();
      const int epochs = lesser(job.until_epoch, job.config.epochs) - train_.epoch;
      shared_.control.remaining_work = shared_.epoch_work * static_cast<float>(epochs);
      if (is_first && shared_.starts_at_once && !is_done(train_)) stagger();
    }
    __syncthreads();
    return true;
  }

  __device__ static void end_window() {
    const MlpJob& job = state().job;
    if (BlockTeam::leads()) job.progress->steps = state().steps;
    if (state().launch.window.ends_epoch) {
      double loss = 0;
      BlockTeam::for_each(state().layout.rows, [&](int row) { loss += losses()[row]; });
      finish_block_epoch(state().launch.problem, job, loss);
      if (BlockTeam::leads()) state().tasks = {};  // The sort has overwritten them.
    }
    if (BlockTeam::leads()) job.progress->seconds += BlockTeam::clock();
  }

  __device__ Segment next_segment() {
    using enum Segment::Kind;
    const MlpJob& job = state().job;
    const bool trains = !is_done(train_);
    const float* parameters = trains ? job.weights : job.scored_weights();
    if (cast_ != parameters) {
      cast_ = parameters;
      return {kCast, parameters, {.positions = {0, 1}}, state().steps};
    }
    const int rows = state().layout.rows;
    const int batch_size = trains ? job.config.batch_size : rows;
    // Segments start short if more blocks are due.
    const bool is_complete = state().group.size() >= shared_.assigned_blocks;
    const bool is_crowded = __syncthreads_or(BlockTeam::leads() && *taken_ < assignments_);
    const int longest = is_crowded ? kChunksInCrowd : kChunksPerSegment;
    chunks_ = is_complete ? longest : lesser(chunks_ + 1, int{kChunksPerSegment});
    const int batches = greater(chunks_ / ((batch_size - 1) / rows + 1), 1);
    EpochSlice& slice = trains ? train_ : validation_;
    Segment segment{trains ? kTrain : kValidate, parameters, slice, state().steps};
    IndexRange& rest = slice.positions;
    rest.begin += lesser(batches * batch_size, rest.end - rest.begin);
    segment.slice.positions.end = rest.begin;
    return segment;
  }

  LayerwiseJob& shared_;
  const volatile int* taken_;
  int assignments_;
  bool is_in_epoch_ = false;
  int chunks_ = 0;                     // The last segment could have so many.
  EpochSlice train_{}, validation_{};  // These are what is left of the window.
  const float* cast_ = nullptr;        // The products' operands hold these parameters.
};

}  // namespace lockstep::kernels::cuda::layerwise
