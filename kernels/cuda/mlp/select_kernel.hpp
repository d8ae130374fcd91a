// This file chooses the kernel that trains a network. docs/internals/gpu.md explains the choices.
#pragma once

#include <string>
#include <variant>

#include "kernels/cuda/mlp/layerwise/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {

struct Fp32Plan {
  bool lbfgs;
  int blocks_per_sm, shared_bytes;
};

struct OnlinePlan {
  int variant;  // This is an index into kOnlineVariants.
  int blocks_per_sm, shared_bytes;
};

struct CublasPlan {};

struct LayerwisePlan {
  LayerwiseKind kind;
};

using KernelPlan = std::variant<Fp32Plan, TensorCorePlan, OnlinePlan, CublasPlan, LayerwisePlan>;

// Depends on its arguments alone, so a trial does not depend on its population. It reads only the
// problem's sizes and precision, and the sizes of the GPU's shared memory.
KernelPlan select_kernel(const MlpShape& shape, const TrainConfig& config,
                         const MlpProblem& problem, const cudaDeviceProp& gpu);

// Returns a short name for users, such as "tensor cores, chained, 128 threads".
std::string kernel_name(const KernelPlan& plan);

}  // namespace lockstep::kernels::cuda
