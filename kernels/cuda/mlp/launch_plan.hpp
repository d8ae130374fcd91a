// Gives each job its kernel, and sorts a population into launches of like blocks.
#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/mlp/tensor_core/plan.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels {

struct LaunchPlan {
  static constexpr int kTiers = 5;

  struct Launch {
    MlpKernel kernel;
    LaunchConfig grid;
    size_t first_job, first_plan;
    int tier;  // its blocks take about half as long as those of the one before
  };

  std::vector<Launch> launches;  // by tier, then the heaviest blocks, and in each the longest jobs
  std::vector<MlpJob> jobs;
  std::vector<TensorCorePlan> plans;
};

// A job's kernel follows from the problem and the job alone.
class Scheduler {
 public:
  Scheduler(const cudaDeviceProp& properties, const MlpProblem& problem);

  int shared_capacity() const { return memory_.per_block; }
  // Whether it goes through cuBLAS, and not on a timetable.
  bool is_large(const Shape& shape, int batch_size) const;
  LaunchPlan timetable(std::span<const MlpJob* const> jobs) const;

 private:
  struct BlockKind;
  struct Block;

  std::optional<TensorCorePlan> tile_plan(const Shape& shape, int batch_size) const;
  Block block_of(const MlpJob& job, std::vector<TensorCorePlan>& plans) const;
  std::optional<Block> online_block(const MlpJob& job) const;

  const MlpProblem& problem_;
  SharedMemory memory_;
};

}  // namespace lockstep::kernels
