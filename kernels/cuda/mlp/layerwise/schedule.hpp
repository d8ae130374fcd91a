// This file shares the layerwise kernel's blocks among its jobs. No job's results depend on that.
#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/mlp/layerwise/launch.hpp"

namespace lockstep::kernels::cuda {

// `shared_bytes` is the dynamic shared memory that the GPU gives a block.
LayerwiseKind layerwise_kind(const MlpJob& job, const MlpProblem& problem, int shared_bytes);

LayerwiseJob make_layerwise_job(const MlpJob& job, const MlpLaunch& launch);

// Returns each job's index, once for each block that it starts with. The longest jobs come first.
std::vector<int> assign_blocks(std::span<const LayerwiseJob> jobs, int blocks);

}  // namespace lockstep::kernels::cuda
