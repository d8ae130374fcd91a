// The boundary between host code and the .cu files, which hold kernels and nothing else.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

// The one argument of every MLP kernel. Block b works on jobs[b].
struct MlpLaunch {
  MlpProblem problem;
  const MlpJob* jobs;
  const volatile int* stop;
  int shared_capacity;  // the most dynamic shared memory that a block may plan with

  // For tensor cores: inputs as float16, [events][padded(inputs)], and the power of two that keeps
  // deltas in float16's range.
  const uint16_t* train_halves;
  const uint16_t* validation_halves;
  float delta_scale;
};

struct HalvesLaunch {
  EventView events;
  uint16_t* halves;
};

// For cudaLaunchKernel.
const void* initialise_kernel();
const void* inspect_kernel();
const void* dense_training_kernel();
const void* tile_training_kernel();
const void* halves_kernel();  // takes a HalvesLaunch, and any grid

}  // namespace lockstep::kernels
