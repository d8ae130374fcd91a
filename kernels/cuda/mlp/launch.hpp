// This file is the boundary between host code and the MLP .cu files, which hold only kernels.
#pragma once

#include "kernels/common/random/shuffle.hpp"
#include "kernels/cuda/mlp/online/layout.hpp"
#include "kernels/cuda/mlp/tensor_core/layout.hpp"

namespace lockstep::kernels::cuda {

struct IndexRange {
  int begin, end;
};

// Maps each position of an epoch to a row of the training events on the device.
struct EventOrder {
  Shuffle shuffle;
  int first_sent;  // This is the position of row 0 if the host has ordered the events, or else -1.

  LOCKSTEP_PORTABLE int event_at(int position) const {
    return first_sent < 0 ? shuffle.event_at(position) : position - first_sent;
  }
};

// A job trains on these whole batches in one window.
struct EpochSlice {
  int epoch;
  IndexRange positions;
  EventOrder order;
};

// Windows start at multiples of this, where no kernel is in the middle of a sum.
constexpr int kWindowStep = 64;

// A window is the part of an epoch that one launch works on. Usually it is the whole epoch, again
// and again. If events are streamed or launches must be short, the host moves it along.
struct Window {
  IndexRange train;       // Jobs take the batches that start at these positions.
  IndexRange validation;  // Row 0 of the validation inputs is the first of these events.
  int first_sent;         // EventOrder explains it.
  bool repeats;
  bool starts_epoch, ends_epoch;

  LOCKSTEP_PORTABLE static Window whole(const MlpProblem& problem) {
    return {{0, problem.train.count}, {0, problem.validation.count}, -1, true, true, true};
  }

  LOCKSTEP_PORTABLE IndexRange batches(int batch_size, int events) const {
    const auto next_start = [=](int64_t position) {
      return static_cast<int>(lesser<int64_t>(round_up<int64_t>(position, batch_size), events));
    };
    return {next_start(train.begin), next_start(train.end)};
  }

  LOCKSTEP_PORTABLE EpochSlice slice_of(const MlpJob& job, int events) const {
    const int epoch = job.progress->epoch;
    return {epoch,
            batches(job.config.batch_size, events),
            {Shuffle::of_epoch(job.config.key, epoch, events), first_sent}};
  }
};

// A job's scratch starts with each thread's part of the training loss, which is carried from one
// window to the next. The parts are then summed just as if there had been one window.
constexpr int kCarriedFloats = 2 * kMaxWarps * kWarpSize;

LOCKSTEP_PORTABLE double* carried_losses(const MlpJob& job) {
  return reinterpret_cast<double*>(job.scratch);
}

LOCKSTEP_PORTABLE float* working_memory(const MlpJob& job) { return job.scratch + kCarriedFloats; }

// A segment is the work that a group does before it takes in further blocks.
struct Segment {
  enum class Kind : int { kCast, kTrain, kValidate };

  Kind kind;
  const float* parameters;  // The passes read these: the job's weights, or their average.
  EpochSlice slice;
  StepCount steps;  // This is the count at its start.
};

// The blocks of one job meet here. It starts as 0, but for the work.
struct alignas(128) GroupControl {
  static constexpr unsigned kSizes = 1U << 12;
  static constexpr unsigned kOver = ~0U;

  unsigned joined;        // So many blocks have asked for a rank.
  unsigned arrivals;      // This counts the arrivals at all barriers so far.
  unsigned announcement;  // It is kOver, or a serial number times kSizes plus the group's size.
  unsigned arrivals_before;
  Segment segment;
  float remaining_work;
};

// The host writes one of these to a launch's `stop`. Only the layerwise kernels stop within an
// epoch.
enum StopRequest : int { kGoOn, kStopAfterEpoch, kStopAtOnce };

// This is the argument of the kernels that give each job a block, a part of one or a fixed number.
struct MlpLaunch {
  MlpProblem problem;
  Window window;
  const MlpJob* jobs;
  const volatile int* stop;
  int shared_capacity;  // A block can have this many bytes of dynamic shared memory.

  // Only the tensor-core kernels read the plans and the records.
  const TensorCorePlan* plans;  // [job]
  RecordLayout record;
  std::byte* train_records;
  std::byte* validation_records;
  float delta_scale;  // This power of two keeps deltas in float16's range.

  // Only the data-parallel kernel reads these.
  GroupControl* groups;  // [job]
  int blocks_per_job;
};

struct RecordsLaunch {
  EventView events;
  RecordLayout record;
  std::byte* records;
  bool labelled;  // If it is false, the events need no weights and targets.
};

using MlpKernel = Kernel<MlpLaunch>;

MlpKernel initialise_kernel();
MlpKernel inspect_kernel();
MlpKernel fp32_kernel(bool lbfgs);
MlpKernel tensor_core_kernel(const TensorCorePlan& plan);
MlpKernel chained_kernel(bool is_plain);
MlpKernel data_parallel_kernel();
MlpKernel online_kernel(int variant);
Kernel<RecordsLaunch> records_kernel();  // It takes any grid.

}  // namespace lockstep::kernels::cuda
