// The boundary between host code and the .cu files, which hold kernels and nothing else.
#pragma once

#include "kernels/cuda/mlp/online/layout.hpp"
#include "kernels/cuda/mlp/tensor_core/layout.hpp"
#include "kernels/cuda/mlp/window.hpp"
#include "kernels/cuda/runtime/kernel.hpp"

namespace lockstep::kernels {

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
MlpKernel fp32_kernel();
MlpKernel lbfgs_kernel();
MlpKernel chained_kernel();
MlpKernel layered_kernel(TensorCoreKind kind);
MlpKernel online_kernel(int variant);
Kernel<RecordsLaunch> records_kernel();  // takes any grid

}  // namespace lockstep::kernels
