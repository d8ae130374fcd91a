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
  uint16_t* train_halves;
  uint16_t* validation_halves;
  float delta_scale;
};

using MlpKernel = void (*)(MlpLaunch);

MlpKernel initialise_kernel();
MlpKernel inspect_kernel();
MlpKernel dense_training_kernel();
MlpKernel tile_training_kernel();
MlpKernel halves_kernel();  // takes any grid

}  // namespace lockstep::kernels
