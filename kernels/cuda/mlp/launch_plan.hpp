// This file sorts a population's jobs into launches, each of one kind of block.
#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {

struct LaunchPlan {
  static constexpr int kTiers = 5;

  struct Launch {
    MlpKernel kernel;
    LaunchConfig grid;
    size_t first_job, first_plan;
    int blocks_per_job;  // It is above 1 only in the data-parallel kernel.
    int tier;            // A tier's blocks take about half as long as those of the tier before.
  };

  // Launches are sorted by tier, with the heaviest blocks first. Their longest jobs come first.
  std::vector<Launch> launches;
  std::vector<MlpJob> jobs;
  std::vector<TensorCorePlan> plans;
  std::vector<MlpJob> cublas_jobs, layerwise_jobs;  // These are in none of the launches.
};

// `concurrent` counts all jobs that will share the GPU, whatever their problems.
LaunchPlan plan_launches(std::span<const MlpJob> jobs, const MlpProblem& problem,
                         const cudaDeviceProp& gpu, size_t concurrent);

}  // namespace lockstep::kernels::cuda
