// The part of an epoch that one launch works on. If the events are on the device, that is all of
// it, for epoch after epoch. If they are streamed, it is what the host has just sent.
#pragma once

#include "kernels/common/mlp/job.hpp"
#include "kernels/common/random/shuffle.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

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

}  // namespace lockstep::kernels
