// This file launches the steps of expectation maximisation on a GPU.
#include "kernels/common/gmm/kernels.hpp"

#include <map>
#include <numeric>

#include "kernels/common/growing_memory.hpp"
#include "kernels/cuda/gmm/launch.hpp"
#include "kernels/cuda/runtime/iteration.hpp"

namespace lockstep::kernels {
namespace {

// Mixtures with one kernel and tiles of one size share a launch.
struct TileClass {
  MixtureKernel kernel;
  int events;
  int shared_bytes;  // rounded up, to leave few classes

  static TileClass of(const MixtureShape& shape, const cudaDeviceProp& properties) {
    constexpr int kUsualBytes = 55 << 10;  // four blocks then share a multiprocessor
    constexpr int kStep = kUsualBytes / 4;
    const int most = most_shared_bytes(properties);
    const auto bytes_of = [&](int floats) {
      const int bytes = floats * static_cast<int>(sizeof(float));
      return std::max(bytes, std::min(round_up(bytes, kStep), most));
    };
    const int rows = shape.padded() + 1 + shape.components;
    const int narrow_bytes =
        bytes_of(shape.components * shape.table_size() +
                 std::max(rows * kNarrowRow, shape.matrix_size() * (kMixtureThreads + 1)));
    if (shape.dimensions <= kMostNarrowDimensions && shape.components <= kMostNarrowComponents &&
        narrow_bytes <= most) {
      using enum MixtureKernel;
      const MixtureKernel two_quads = shape.is_dense() ? kTwoQuadsDense : kTwoQuadsDiagonal;
      return {shape.quads() == 1 ? kOneQuad : two_quads, kNarrowTile, narrow_bytes};
    }
    int events = MixtureEvents::kPadding;
    while (events > kLeastMixtureTile && bytes_of(events * rows) > kUsualBytes) events /= 2;
    return {MixtureKernel::kGeneral, events, bytes_of(events * rows)};
  }

  auto operator<=>(const TileClass&) const = default;
};

}  // namespace

void cuda::fit_gmms(Device& device, std::span<const MixtureJob> jobs, const StopSignal& stop) {
  const cudaDeviceProp& properties = gpu_properties(device);
  std::vector<int> going(jobs.size());
  std::iota(going.begin(), going.end(), 0);
  const auto class_of = [&](int i) { return TileClass::of(jobs[i].shape, properties); };
  std::ranges::stable_sort(going, {}, class_of);
  GrowingMemory memory(device);
  auto* table = memory.with_room_for(jobs.size_bytes() + going.size() * sizeof(int));
  auto* list = reinterpret_cast<int*>(table + jobs.size_bytes());
  device.upload(table, jobs.data(), jobs.size_bytes());
  MixtureLaunch launch{reinterpret_cast<const MixtureJob*>(table), list};
  int most_passes = 0;
  int most_sums = 0;
  for (const MixtureJob& job : jobs) {
    launch.parts = std::max(launch.parts, job.events.parts(job.shape));
    most_passes = std::max(most_passes, job.until_pass);
    most_sums = std::max(most_sums, job.shape.sums());
  }

  for (bool begins = true; !going.empty() && !stop.raised(); begins = false) {
    device.upload(list, going.data(), going.size() * sizeof(int));
    std::map<TileClass, size_t> counts;
    for (const int i : going) ++counts[class_of(i)];
    for (const auto& [tiles, count] : counts) {
      allow_shared_bytes(mixture_parts_kernel(tiles.kernel), properties, tiles.shared_bytes,
                         "this mixture");
    }
    const Grid each{going.size(),
                    std::min(round_up(most_sums, kMixtureThreads), kMostMixtureStepThreads)};
    if (begins) launch_kernel(mixture_step_kernel(), each, {launch.jobs, list, 0, 0, true});
    for (int round = 0; round < std::min(kRoundsBetweenLooks, most_passes); ++round) {
      const int* first = list;
      for (const auto& [tiles, count] : counts) {
        launch_kernel(mixture_parts_kernel(tiles.kernel),
                      {count * launch.parts, kMixtureThreads, tiles.shared_bytes},
                      {launch.jobs, first, launch.parts, tiles.events});
        first += count;
      }
      launch_kernel(mixture_step_kernel(), each, launch);
    }
    const auto progress = fetch_progress(device, jobs.front().progress, jobs.size());
    std::erase_if(going, [&](int i) { return !jobs[i].wants_pass(progress[i]); });
  }
}

}  // namespace lockstep::kernels
