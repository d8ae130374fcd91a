// This file launches the steps of expectation maximisation on a GPU.
#include "kernels/common/gmm/kernels.hpp"

#include <map>
#include <numeric>

#include "kernels/common/growable_buffer.hpp"
#include "kernels/cuda/gmm/launch.hpp"
#include "kernels/cuda/runtime/iteration.hpp"

namespace lockstep::kernels::cuda {
namespace {

// Mixtures with one kernel and tiles of one size share a launch.
struct GmmPlan {
  GmmVariant kernel;
  int events;
  int shared_bytes;  // This is rounded up, so that few launches are needed.

  static GmmPlan of(const GmmShape& shape, const cudaDeviceProp& gpu) {
    constexpr int kUsualBytes = 55 << 10;  // Four blocks then share a multiprocessor.
    constexpr int kStep = kUsualBytes / 4;
    const int limit = max_shared_bytes(gpu);
    const auto bytes_of = [&](int floats) {
      const int bytes = floats * static_cast<int>(sizeof(float));
      return std::max(bytes, std::min(round_up(bytes, kStep), limit));
    };
    const int rows = shape.padded() + 1 + shape.components;
    const int narrow_bytes =
        bytes_of(shape.components * shape.table_size() +
                 std::max(rows * kNarrowRow, shape.matrix_size() * (kGmmThreads + 1)));
    if (shape.dimensions <= kMaxNarrowDimensions && shape.components <= kMaxNarrowComponents &&
        narrow_bytes <= limit) {
      using enum GmmVariant;
      const GmmVariant two_quads = shape.is_dense() ? kTwoQuadsDense : kTwoQuadsDiagonal;
      return {shape.quads() == 1 ? kOneQuad : two_quads, kNarrowTile, narrow_bytes};
    }
    int events = GmmEvents::kPadding;
    while (events > kMinGmmTile && bytes_of(events * rows) > kUsualBytes) events /= 2;
    if (bytes_of(events * rows) <= limit) {
      return {GmmVariant::kGeneral, events, bytes_of(events * rows)};
    }
    return {GmmVariant::kShortTile, kShortGmmTile, bytes_of(kShortGmmTile * rows)};
  }

  auto operator<=>(const GmmPlan&) const = default;
};

}  // namespace

void fit_gmms(Device& device, std::span<const GmmJob> jobs, const StopSignal& stop) {
  const cudaDeviceProp& gpu = gpu_properties(device);
  std::vector<int> active(jobs.size());
  std::iota(active.begin(), active.end(), 0);
  const auto plan_of = [&](int i) { return GmmPlan::of(jobs[i].shape, gpu); };
  std::ranges::stable_sort(active, {}, plan_of);
  GrowableBuffer memory(device);
  auto* table = memory.reserve(jobs.size_bytes() + active.size() * sizeof(int));
  auto* list = reinterpret_cast<int*>(table + jobs.size_bytes());
  device.upload(table, jobs.data(), jobs.size_bytes());
  GmmLaunch launch{reinterpret_cast<const GmmJob*>(table), list};
  int max_passes = 0;
  int max_sums = 0;
  for (const GmmJob& job : jobs) {
    launch.parts = std::max(launch.parts, job.events.parts(job.shape));
    max_passes = std::max(max_passes, job.until_pass);
    max_sums = std::max(max_sums, job.shape.sums());
  }

  for (bool is_first = true; !active.empty() && !stop.raised(); is_first = false) {
    device.upload(list, active.data(), active.size() * sizeof(int));
    std::map<GmmPlan, size_t> counts;
    for (const int i : active) ++counts[plan_of(i)];
    for (const auto& [plan, count] : counts) {
      allow_shared_bytes(gmm_parts_kernel(plan.kernel), max_shared_bytes(gpu));
    }
    const LaunchConfig step_grid{active.size(),
                                 std::min(round_up(max_sums, kGmmThreads), kMaxGmmStepThreads)};
    if (is_first) launch_kernel(gmm_step_kernel(), step_grid, {launch.jobs, list, 0, 0, true});
    for (int round = 0; round < std::min(kStepsPerPoll, max_passes); ++round) {
      const int* first = list;
      for (const auto& [plan, count] : counts) {
        launch_kernel(gmm_parts_kernel(plan.kernel),
                      {count * launch.parts, kGmmThreads, plan.shared_bytes},
                      {launch.jobs, first, launch.parts, plan.events});
        first += count;
      }
      launch_kernel(gmm_step_kernel(), step_grid, launch);
    }
    const auto progress =
        fetch_progress(device, jobs, [](const GmmJob& job) { return job.progress; });
    std::erase_if(active, [&](int i) { return !jobs[i].needs_pass(progress[i]); });
  }
}

}  // namespace lockstep::kernels::cuda
