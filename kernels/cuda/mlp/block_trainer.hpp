// This file launches the kernels that give each job a block, each launch on a stream of its own.
#pragma once

#include <array>
#include <set>

#include "kernels/cuda/mlp/launch_plan.hpp"

namespace lockstep::kernels::cuda {

class BlockTrainer {
 public:
  explicit BlockTrainer(Device& device);

  // Uploads the jobs for the calls of start() that follow.
  void load(const LaunchPlan& plan, const MlpLaunch& launch);
  void start(MlpLaunch launch);
  // Waits for all launches. It passes `stop` on to the kernels, which finish their epochs first.
  static void wait(const std::vector<BlockTrainer*>& trainers, const StopSignal& stop);

  // Runs a block for each job on the default stream, and discards what was loaded.
  void run_once(MlpKernel kernel, std::span<const MlpJob> jobs, MlpLaunch launch);

 private:
  // This array only grows. It takes under 1 KiB a job, and does not count towards the memory cap.
  struct DeviceArray {
    DeviceMemory memory;
    size_t bytes = 0;
  };

  void set_stop(bool raised);
  void upload(DeviceArray& array, std::span<const std::byte> contents);

  Device& device_;
  // Running kernels read this flag between epochs. It is in device memory, because reads of host
  // memory queue up behind each other, at over a microsecond each.
  DeviceMemory stop_flag_ = allocate_on_gpu(sizeof(int));
  CudaStream stop_stream_ = make_stream(true);  // It must not wait for the kernels.
  bool stop_raised_ = true;
  DeviceArray jobs_, plans_;
  std::vector<LaunchPlan::Launch> launches_;
  std::array<std::vector<CudaStream>, LaunchPlan::kTiers> streams_;
  std::set<MlpKernel> configured_;  // These may use more than the default shared memory.
};

}  // namespace lockstep::kernels::cuda
