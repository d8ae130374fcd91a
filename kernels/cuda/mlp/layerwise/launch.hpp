// This file is the boundary between the host and the layerwise kernel, whose blocks form groups.
#pragma once

#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/mlp/layerwise/layout.hpp"

namespace lockstep::kernels::cuda {

constexpr int kLayerwiseWarps = 8;

// A block's shared memory is a work area, and then its state. In mixed precision, the area holds
// the stages of a product's operands, and afterwards its sums.
constexpr int kStages = 5;
constexpr int kStageBytes = 16 << 10;
constexpr int kLayerwiseStateBytes = 2048;

LOCKSTEP_PORTABLE constexpr int work_area_bytes(bool mixed_precision) {
  return mixed_precision ? kStages * kStageBytes : 36 << 10;
}

// The kernel declares a few hundred bytes more.
static_assert(work_area_bytes(true) + kLayerwiseStateBytes + 512 <= kMinMixedSharedBytes);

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

struct LayerwiseJob {
  GroupControl control;
  MlpJob job;
  MlpLaunch launch;
  float epoch_work;
  int max_blocks;  // More would find nothing to do.
};

// Each block takes the next assignment until there is none, and then helps where it can.
struct LayerwiseLaunch {
  LayerwiseJob* jobs;
  int* taken;
  const int* assignments;  // Each is a job's index.
  int job_count, assignment_count;
  const volatile int* stop;
};

Kernel<LayerwiseLaunch> layerwise_kernel(bool mixed_precision);

}  // namespace lockstep::kernels::cuda
