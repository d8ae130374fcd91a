// The boundary between host code and the .cu files, which hold kernels and nothing else.
#pragma once

#include "kernels/common/random/shuffle.hpp"
#include "kernels/cuda/mlp/online/layout.hpp"
#include "kernels/cuda/mlp/tensor_core/layout.hpp"

namespace lockstep::kernels {

struct IndexRange {
  int begin, end;
};

// The event at each position of an epoch, as a row of the training events on the device.
struct EventOrder {
  Shuffle shuffle;
  int first_sent;  // the position of row 0 if the host has put the events in order, or else -1

  LOCKSTEP_PORTABLE int event_at(int position) const {
    return first_sent < 0 ? shuffle.event_at(position) : position - first_sent;
  }
};

// What one job trains on in one window: whole batches.
struct EpochSlice {
  int epoch;
  IndexRange positions;
  EventOrder order;
};

// A window is the part of an epoch that one launch works on. If the events are on the device, it is
// the whole epoch, again and again. If they are streamed, it is what the host has just sent.
struct Window {
  IndexRange train;       // jobs take the batches that start at these positions
  IndexRange validation;  // row 0 of the validation inputs is the first of these
  bool streamed;
  bool starts_epoch, ends_epoch;  // the epoch

  LOCKSTEP_PORTABLE static Window whole(const MlpProblem& problem) {
    return {{0, problem.train.count}, {0, problem.validation.count}, false, true, true};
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
            batches(job.recipe.batch_size, events),
            {Shuffle::of_epoch(job.recipe.key, epoch, events), streamed ? train.begin : -1}};
  }
};

// A job's scratch starts with each thread's share of the training loss, which passes from one
// window to the next. It is then summed just as if there had been one window.
constexpr int kCarriedFloats = 2 * kMaxWarps * kWarpSize;

LOCKSTEP_PORTABLE double* carried_losses(const MlpJob& job) {
  return reinterpret_cast<double*>(job.scratch);
}

LOCKSTEP_PORTABLE float* working_memory(const MlpJob& job) { return job.scratch + kCarriedFloats; }

// The one argument of the kernels that give each job a block, or a part of one.
struct MlpLaunch {
  MlpProblem problem;
  Window window;
  const MlpJob* jobs;
  const volatile int* stop;
  int shared_capacity;  // the most dynamic shared memory that a float32 block may plan with

  // For tensor cores.
  const TensorCorePlan* plans;  // one for each job
  RecordLayout record;
  std::byte* train_records;
  std::byte* validation_records;
  float delta_scale;  // the power of two that keeps deltas in float16's range
};

struct RecordsLaunch {
  EventView events;
  RecordLayout record;
  std::byte* records;
  bool labelled;  // if not, the events need no weights and targets
};

using MlpKernel = Kernel<MlpLaunch>;

MlpKernel initialise_kernel();
MlpKernel inspect_kernel();
MlpKernel fp32_kernel(bool lbfgs);
MlpKernel tensor_core_kernel(TensorCoreKind kind);
MlpKernel chained_kernel();
MlpKernel online_kernel(int variant);
Kernel<RecordsLaunch> records_kernel();  // takes any grid

}  // namespace lockstep::kernels
