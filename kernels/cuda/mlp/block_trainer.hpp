// This file launches the kernels that train jobs by themselves, each launch on a stream of its own.
#pragma once

#include <array>
#include <map>
#include <set>

#include "kernels/cuda/mlp/launch_plan.hpp"
#include "kernels/cuda/mlp/layerwise/launch.hpp"

namespace lockstep::kernels::cuda {

class BlockTrainer {
 public:
  explicit BlockTrainer(Device& device);

  // Uploads the jobs for the calls of start() that follow.
  void load(const LaunchPlan& plan, const MlpLaunch& launch);
  // Adds a launch of these jobs for the next call of start(). They may have different problems.
  void load_layerwise(LayerwiseKind kind, std::span<LayerwiseJob> jobs);
  void start(MlpLaunch launch);
  // Waits for all launches. It passes `stop` on to the kernels.
  static void wait(const std::vector<BlockTrainer*>& trainers, const StopSignal& stop);

  // Starts a block for each job, and discards what was loaded. Any copy of the device waits for it,
  // but another trainer's start_once() does not.
  void start_once(MlpKernel kernel, std::span<const MlpJob> jobs, MlpLaunch launch);

 private:
  // This array only grows. It takes under 2 KiB a job, and does not count towards the memory cap.
  struct DeviceArray {
    DeviceMemory memory;
    size_t bytes = 0;

    std::byte* reserve(size_t wanted) {
      if (wanted > bytes) *this = {allocate_on_gpu(wanted), wanted};
      return memory.get();
    }
  };

  struct Layerwise {
    Kernel<LayerwiseLaunch> kernel = nullptr;  // It is null if no such job is loaded.
    LaunchConfig grid{};
    LayerwiseLaunch argument{};
    DeviceArray jobs, assignments;
    CudaStream stream = make_stream();
  };

  void set_stop(StopRequest request);
  void upload(DeviceArray& array, std::span<const std::byte> contents);

  Device& device_;
  // Running kernels read this flag between epochs or segments. It is in device memory, because
  // reads of host memory queue up behind each other, at over a microsecond each.
  DeviceMemory stop_flag_ = allocate_on_gpu(sizeof(int));
  CudaStream stop_stream_ = make_stream(true);  // It must not wait for the kernels.
  StopRequest stop_request_ = kStopAtOnce;
  DeviceArray jobs_, plans_, groups_;
  std::map<LayerwiseKind, Layerwise> layerwise_;
  CudaStream stream_ = make_stream();  // It takes those of start_once().
  std::vector<LaunchPlan::Launch> launches_;
  std::array<std::vector<CudaStream>, LaunchPlan::kTiers> streams_;
  std::set<MlpKernel> configured_;  // These may use more than the default shared memory.
};

}  // namespace lockstep::kernels::cuda
