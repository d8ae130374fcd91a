#include "kernels/cuda/mlp/block_trainer.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "kernels/cuda/mlp/fp32/layout.hpp"

namespace lockstep::kernels::cuda {
namespace {

// A sleep overshoots by about a tenth of a millisecond, which only long waits can afford.
constexpr std::chrono::milliseconds kBusyWait{10};
constexpr std::chrono::microseconds kPollInterval{20};

}  // namespace

BlockTrainer::BlockTrainer(Device& device) : device_(device) { set_stop(false); }

void BlockTrainer::set_stop(bool raised) {
  if (std::exchange(stop_raised_, raised) == raised) return;
  const int value = raised ? 1 : 0;
  copy_to_gpu(stop_flag_.get(), &value, sizeof value, stop_stream_);
}

void BlockTrainer::load(const LaunchPlan& plan, const MlpLaunch& launch) {
  upload(jobs_, std::as_bytes(std::span(plan.jobs)));
  upload(plans_, std::as_bytes(std::span(plan.plans)));
  set_stop(false);
  launches_ = plan.launches;
  std::array<size_t, LaunchPlan::kTiers> used{};
  for (LaunchPlan::Launch& entry : launches_) {
    std::vector<CudaStream>& streams = streams_.at(entry.tier);
    const size_t index = used.at(entry.tier)++;
    const int priority = entry.tier + 1 - LaunchPlan::kTiers;  // CUDA starts the lowest first.
    if (index == streams.size()) streams.push_back(make_stream(false, priority));
    entry.grid.stream = streams[index].get();
    // Loading a kernel can wait for those that run, so all are loaded first.
    if (configured_.insert(entry.kernel).second) {
      allow_shared_bytes(entry.kernel, launch.shared_capacity);
    }
  }
}

void BlockTrainer::start(MlpLaunch launch) {
  launch.stop = reinterpret_cast<const int*>(stop_flag_.get());
  for (const LaunchPlan::Launch& entry : launches_) {
    launch.jobs = reinterpret_cast<const MlpJob*>(jobs_.memory.get()) + entry.first_job;
    launch.plans = reinterpret_cast<const TensorCorePlan*>(plans_.memory.get()) + entry.first_plan;
    launch_kernel(entry.kernel, entry.grid, launch);
  }
}

void BlockTrainer::wait(const std::vector<BlockTrainer*>& trainers, const StopSignal& stop) {
  const auto sleep_after = std::chrono::steady_clock::now() + kBusyWait;
  for (const BlockTrainer* trainer : trainers) {
    for (const LaunchPlan::Launch& launch : trainer->launches_) {
      cudaError_t status = cudaSuccess;
      while ((status = cudaStreamQuery(launch.grid.stream)) == cudaErrorNotReady) {
        if (stop.raised()) {
          for (BlockTrainer* each : trainers) each->set_stop(true);
        }
        if (std::chrono::steady_clock::now() > sleep_after) {
          std::this_thread::sleep_for(kPollInterval);
        }
      }
      check(status, "training");
    }
  }
}

void BlockTrainer::run_once(MlpKernel kernel, std::span<const MlpJob> jobs, MlpLaunch launch) {
  if (jobs.empty()) return;
  launches_.clear();
  upload(jobs_, std::as_bytes(jobs));
  launch.jobs = reinterpret_cast<const MlpJob*>(jobs_.memory.get());
  launch_kernel(kernel, {jobs.size(), kFp32Warps * kWarpSize, sort_bytes(kFp32Warps)}, launch);
  check(cudaStreamSynchronize(nullptr), "running a kernel");
}

void BlockTrainer::upload(DeviceArray& array, std::span<const std::byte> contents) {
  if (contents.size() > array.bytes) array = {allocate_on_gpu(contents.size()), contents.size()};
  if (!contents.empty()) device_.upload(array.memory.get(), contents.data(), contents.size());
}

}  // namespace lockstep::kernels::cuda
