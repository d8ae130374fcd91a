// A Launcher runs the loaded jobs of several problems side by side. Where a GPU limits the time of
// a launch, it cuts their windows into parts, which changes no result.
#pragma once

#include "kernels/cuda/mlp/block_trainer.hpp"

namespace lockstep::kernels::cuda {

struct LoadedJobs {
  BlockTrainer* blocks;  // It has loaded the plan.
  const LaunchPlan* plan;
  MlpLaunch launch;
};

class Launcher {
 public:
  explicit Launcher(const Device& device) : max_seconds_(launch_seconds(device)) {}

  // If so, run() ends after one epoch, even of a window that repeats.
  bool is_limited() const { return max_seconds_ > 0; }
  void run(std::span<const LoadedJobs> all, const StopSignal& stop);

 private:
  double max_seconds_;
  double part_cost_ = 0;  // The next part costs as much as validating so many events.
};

}  // namespace lockstep::kernels::cuda
