#include "kernels/cuda/mlp/block_trainer.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "kernels/cuda/mlp/fp32/layout.hpp"
#include "kernels/cuda/mlp/layerwise/schedule.hpp"

namespace lockstep::kernels::cuda {
namespace {

// A sleep overshoots by about a tenth of a millisecond, which only long waits can afford.
constexpr std::chrono::milliseconds kBusyWait{10};
constexpr std::chrono::microseconds kPollInterval{20};

}  // namespace

BlockTrainer::BlockTrainer(Device& device) : device_(device) { set_stop(kGoOn); }

void BlockTrainer::set_stop(StopRequest request) {
  if (std::exchange(stop_request_, request) == request) return;
  copy_to_gpu(stop_flag_.get(), &request, sizeof request, stop_stream_);
}

void BlockTrainer::load(const LaunchPlan& plan, const MlpLaunch& launch) {
  upload(jobs_, std::as_bytes(std::span(plan.jobs)));
  upload(plans_, std::as_bytes(std::span(plan.plans)));
  set_stop(kGoOn);
  launches_ = plan.launches;
  for (auto& [kind, one] : layerwise_) one.kernel = nullptr;
  std::array<size_t, LaunchPlan::kTiers> used{};
  for (LaunchPlan::Launch& entry : launches_) {
    std::vector<CudaStream>& streams = streams_.at(entry.tier);
    const size_t index = used.at(entry.tier)++;
    const int priority = entry.tier + 1 - LaunchPlan::kTiers;  // CUDA starts the lowest first.
    if (index == streams.size()) streams.push_back(make_stream(false, priority));
    entry.grid.stream = streams[index].get();
    if (entry.blocks_per_job > 1) groups_.reserve(plan.plans.size() * sizeof(GroupControl));
    // Loading a kernel can wait for those that run, so all are loaded first.
    if (configured_.insert(entry.kernel).second) {
      allow_shared_bytes(entry.kernel, launch.shared_capacity);
    }
  }
}

void BlockTrainer::load_layerwise(LayerwiseKind kind, std::span<LayerwiseJob> jobs) {
  Layerwise& loaded = layerwise_[kind];
  const bool is_mixed = kind != LayerwiseKind::kFloat32;
  const Kernel<LayerwiseLaunch> kernel = layerwise_kernel(kind);
  const cudaDeviceProp& gpu = gpu_properties(device_);
  const int area_bytes = work_area_bytes(kind, max_shared_bytes(gpu));
  LaunchConfig grid{.threads = layerwise_warps(is_mixed) * kWarpSize,
                    .shared_bytes = work_area_start(is_mixed) + area_bytes,
                    .stream = loaded.stream.get()};
  allow_shared_bytes(kernel, grid.shared_bytes);
  const bool fit_two = !is_mixed && 2 * (grid.shared_bytes + kStaticSharedBytes) <=
                                        static_cast<int>(gpu.sharedMemPerMultiprocessor);
  const int blocks = (fit_two ? 2 : 1) * gpu.multiProcessorCount;
  std::vector<int> assignments = assign_blocks(jobs, blocks);
  for (const int job : assignments) ++jobs[job].assigned_blocks;
  const auto count = static_cast<int>(assignments.size());
  grid.blocks = std::min(blocks, count);
  for (const int job : std::span(assignments).first(grid.blocks)) jobs[job].starts_at_once = true;
  assignments.push_back(0);  // This counts those that are taken.
  upload(loaded.jobs, std::as_bytes(jobs));
  upload(loaded.assignments, std::as_bytes(std::span(assignments)));
  auto* uploaded = reinterpret_cast<int*>(loaded.assignments.memory.get());
  loaded.kernel = kernel;
  loaded.grid = grid;
  loaded.argument = {.jobs = reinterpret_cast<LayerwiseJob*>(loaded.jobs.memory.get()),
                     .taken = uploaded + count,
                     .assignments = uploaded,
                     .job_count = static_cast<int>(jobs.size()),
                     .assignment_count = count,
                     .stop = reinterpret_cast<const int*>(stop_flag_.get()),
                     .area_bytes = area_bytes};
}

void BlockTrainer::start(MlpLaunch launch) {
  launch.stop = reinterpret_cast<const int*>(stop_flag_.get());
  for (const LaunchPlan::Launch& entry : launches_) {
    launch.jobs = reinterpret_cast<const MlpJob*>(jobs_.memory.get()) + entry.first_job;
    launch.plans = reinterpret_cast<const TensorCorePlan*>(plans_.memory.get()) + entry.first_plan;
    launch.blocks_per_job = entry.blocks_per_job;
    if (entry.blocks_per_job > 1) {
      launch.groups = reinterpret_cast<GroupControl*>(groups_.memory.get()) + entry.first_plan;
      const size_t bytes = entry.grid.blocks / entry.blocks_per_job * sizeof(GroupControl);
      check(cudaMemsetAsync(launch.groups, 0, bytes, entry.grid.stream), "clearing GPU memory");
    }
    launch_kernel(entry.kernel, entry.grid, launch);
  }
  // Their blocks keep their multiprocessors to the end, so they come last.
  for (const auto& [kind, one] : layerwise_) {
    if (one.kernel != nullptr) launch_kernel(one.kernel, one.grid, one.argument);
  }
}

void BlockTrainer::wait(const std::vector<BlockTrainer*>& trainers, const StopSignal& stop) {
  const auto sleep_after = std::chrono::steady_clock::now() + kBusyWait;
  std::vector<cudaStream_t> streams;
  for (const BlockTrainer* trainer : trainers) {
    for (const LaunchPlan::Launch& one : trainer->launches_) streams.push_back(one.grid.stream);
    for (const auto& [kind, one] : trainer->layerwise_) {
      if (one.kernel != nullptr) streams.push_back(one.stream.get());
    }
  }
  for (cudaStream_t stream : streams) {
    cudaError_t status = cudaSuccess;
    while ((status = cudaStreamQuery(stream)) == cudaErrorNotReady) {
      if (stop.raised()) {
        const StopRequest request = stop.discards_unfinished() ? kStopAtOnce : kStopAfterEpoch;
        for (BlockTrainer* each : trainers) each->set_stop(request);
      }
      if (std::chrono::steady_clock::now() > sleep_after) {
        std::this_thread::sleep_for(kPollInterval);
      }
    }
    check(status, "training");
  }
}

void BlockTrainer::start_once(MlpKernel kernel, std::span<const MlpJob> jobs, MlpLaunch launch) {
  if (jobs.empty()) return;
  launches_.clear();
  for (auto& [kind, one] : layerwise_) one.kernel = nullptr;
  std::byte* copies = jobs_.reserve(jobs.size_bytes());
  // The driver stages pageable memory before it returns.
  check(cudaMemcpyAsync(copies, jobs.data(), jobs.size_bytes(), cudaMemcpyHostToDevice,
                        stream_.get()),
        "copying to the GPU");
  launch.jobs = reinterpret_cast<const MlpJob*>(copies);
  launch_kernel(
      kernel, {jobs.size(), kFp32Warps * kWarpSize, sort_bytes(kFp32Warps), stream_.get()}, launch);
}

void BlockTrainer::upload(DeviceArray& array, std::span<const std::byte> contents) {
  if (contents.empty()) return;
  device_.upload(array.reserve(contents.size()), contents.data(), contents.size());
}

}  // namespace lockstep::kernels::cuda
