// Launches the kernels that give each job a block, each kind of block on a stream of its own.
#pragma once

#include <set>

#include "kernels/common/device.hpp"
#include "kernels/cuda/mlp_schedule.hpp"

namespace lockstep::kernels {

class BlockTrainer {
 public:
  explicit BlockTrainer(Device& device) : device_(device) {}

  // Sends the jobs to the device, for the calls of start that follow.
  void load(Timetable timetable);
  void start(MlpLaunch launch);
  // Passes `stop` on to the running kernels, which end their epochs first.
  void await(const StopSignal& stop);

  // One block for each job, on the default stream. It replaces what was loaded.
  void run_once(MlpKernel kernel, std::span<const MlpJob> jobs, MlpLaunch launch);

 private:
  // A device array that only grows. It has under 1 KiB a job, and is outside the device's cap.
  struct Table {
    DeviceMemory memory;
    size_t bytes = 0;
  };

  void upload(Table& table, std::span<const std::byte> contents);
  void set_stop(bool raised);

  Device& device_;
  PinnedMemory stop_ = allocate_pinned(sizeof(int));
  Table jobs_, plans_;
  std::vector<Timetable::Launch> launches_;
  std::vector<CudaStream> streams_;
  std::set<MlpKernel> opened_;  // to more than the usual shared memory
};

}  // namespace lockstep::kernels
