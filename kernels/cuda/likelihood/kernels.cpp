#include "kernels/cuda/likelihood/kernels.hpp"

#include <array>
#include <map>
#include <numeric>
#include <vector>

#include "kernels/common/growing_memory.hpp"
#include "kernels/common/hmc/sampler.hpp"
#include "kernels/common/likelihood/kernels.hpp"
#include "kernels/cuda/likelihood/launch.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels {
namespace {

constexpr int kRoundsBetweenLooks = 8;

int most_shared_bytes(const cudaDeviceProp& properties) {
  return static_cast<int>(properties.sharedMemPerBlockOptin) - kStaticSharedBytes;
}

template <class Argument>
void allow_shared_bytes(Kernel<Argument> kernel, const cudaDeviceProp& properties, int bytes,
                        const char* whose) {
  const int most = most_shared_bytes(properties);
  if (bytes > most) {
    throw std::runtime_error(std::string(whose) + " is too large for the shared memory of " +
                             properties.name + ". Use --device cpu.");
  }
  check(cudaFuncSetAttribute(address_of(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize, most),
        "reserving shared memory");
}

// The jobs' progress lies side by side in one allocation, so one copy fetches it all.
template <class Progress>
std::vector<Progress> fetch_progress(Device& device, const Progress* first, size_t count) {
  std::vector<Progress> all(count);
  device.download(all.data(), first, count * sizeof(Progress));
  return all;
}

class CudaFitKernels final : public FitKernels {
 public:
  CudaFitKernels(Device& device, const cudaDeviceProp& properties, const Formula& formula)
      : device_(device),
        sums_(formula.sums()),
        formula_memory_(device),
        jobs_(device),
        going_(device),
        densities_(device),
        numbers_(device),
        progress_(device),
        formula_(formula_memory_.holding<Formula>({&formula, 1})) {
    // Two blocks share a multiprocessor if they can.
    const auto bytes = [&] { return fit_shared_bytes(formula, threads_); };
    const auto room = static_cast<int>(properties.sharedMemPerBlockOptin) / 2 - kStaticSharedBytes;
    while (threads_ > kWarpSize && bytes() > room) threads_ /= 2;
    shared_bytes_ = bytes();
    allow_shared_bytes(fit_parts_kernel(), properties, shared_bytes_, "this model");
    allow_shared_bytes(fit_chains_kernel(), properties, shared_bytes_, "this model");
  }

  size_t scratch_bytes(const FitEvents& events) const override {
    return sizeof(FitJob) + sizeof(int) + sizeof(Density) + sizeof(double) * sums_ * events.parts();
  }

  void minimise(std::span<const FitJob> jobs, const StopSignal& stop) override {
    int most_evaluations = 0;
    for (const FitJob& job : jobs) {
      most_evaluations = std::max(most_evaluations, job.descent.most_evaluations);
    }
    std::vector<int> going(jobs.size());
    std::iota(going.begin(), going.end(), 0);
    FitLaunch launch = lay_out(jobs, going);
    begin(launch, jobs.size());
    while (!going.empty() && !stop.raised()) {
      launch.going = going_.holding<int>(going);
      for (int round = 0; round < std::min(kRoundsBetweenLooks, most_evaluations); ++round) {
        launch_kernel(fit_parts_kernel(), {going.size() * launch.parts, threads_, shared_bytes_},
                      launch);
        launch_kernel(fit_step_kernel(), {going.size(), kStepThreads}, launch);
      }
      const auto progress = fetch_progress(device_, jobs.front().descent.progress, jobs.size());
      std::erase_if(going, [&](int i) { return !jobs[i].descent.wants_point(progress[i]); });
    }
  }

  void minimise_with(FitHelpers& helpers, const FitJob& job, const StopSignal& stop) override {
    const FitLaunch launch = lay_out({&job, 1}, std::array{0});
    begin(launch, 1);
    std::vector<double> sums(static_cast<size_t>(launch.parts) * sums_);
    Density density{};
    while (job.descent.wants_point(fetch_progress(device_, job.descent.progress, 1)[0]) &&
           !stop.raised()) {
      device_.download(&density, launch.densities, sizeof density);
      const auto own = static_cast<size_t>(helpers.ask(job.problem, density));
      launch_kernel(fit_parts_kernel(), {own, threads_, shared_bytes_}, launch);
      helpers.collect(sums);
      const std::span theirs = std::span(sums).subspan(own * sums_);
      device_.upload(launch.sums + own * sums_, theirs.data(), theirs.size_bytes());
      launch_kernel(fit_step_kernel(), {1, kStepThreads}, launch);
    }
  }

  void sum_parts(const FitProblem& problem, const Density& density, PartRange parts,
                 std::span<double> sums) override {
    const DescentProgress fresh{};
    const FitJob job{problem,
                     {.most_evaluations = 1, .progress = progress_.holding(std::span(&fresh, 1))}};
    FitLaunch launch = lay_out({&job, 1}, std::array{0});
    launch.first_part = parts.first;
    device_.upload(launch.densities, &density, sizeof density);
    launch_kernel(fit_parts_kernel(),
                  {static_cast<size_t>(parts.end - parts.first), threads_, shared_bytes_}, launch);
    device_.download(sums.data(), row_of(launch.sums, parts.first, sums_), sums.size_bytes());
  }

  void run_chains(const FitPosterior& posterior, std::span<const ChainJob> jobs) override {
    const int stride = posterior.problem.events.parts() * sums_ +
                       (2 + ChainState<double>::kArrays) * jobs.front().dimension;
    launch_kernel(
        fit_chains_kernel(), {jobs.size(), threads_, shared_bytes_},
        {formula_, posterior, jobs_.holding(jobs), densities_.with_room_for<Density>(jobs.size()),
         numbers_.with_room_for<double>(jobs.size() * stride), stride});
    check(cudaStreamSynchronize(nullptr), "sampling");
  }

  void simulate(const ToySource& source, std::span<const ToyJob> jobs) override {
    int blocks = 0;
    for (const ToyJob& job : jobs) blocks = std::max(blocks, job.events.stride() / kMostFitThreads);
    launch_kernel(
        toy_kernel(), {jobs.size() * blocks, kMostFitThreads},
        {formula_, densities_.holding<ToySource>({&source, 1}), jobs_.holding(jobs), blocks});
    check(cudaStreamSynchronize(nullptr), "drawing toys");
  }

 private:
  static constexpr int kStepThreads = 2 * kWarpSize;

  FitLaunch lay_out(std::span<const FitJob> jobs, std::span<const int> going) {
    int parts = 0;
    for (const FitJob& job : jobs) parts = std::max(parts, job.problem.events.parts());
    return {formula_,
            jobs_.holding(jobs),
            going_.holding(going),
            parts,
            densities_.with_room_for<Density>(jobs.size()),
            numbers_.with_room_for<double>(jobs.size() * parts * sums_),
            false};
  }

  static void begin(FitLaunch launch, size_t jobs) {
    launch.begins = true;
    launch_kernel(fit_step_kernel(), {jobs, kStepThreads}, launch);
  }

  Device& device_;
  int sums_;
  int threads_ = kMostFitThreads;
  int shared_bytes_ = 0;
  GrowingMemory formula_memory_, jobs_, going_, densities_, numbers_, progress_;
  const Formula* formula_;
};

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

std::unique_ptr<FitKernels> make_cuda_fit_kernels(Device& device, const cudaDeviceProp& properties,
                                                  const Formula& formula) {
  return std::make_unique<CudaFitKernels>(device, properties, formula);
}

void fit_cuda_mixtures(Device& device, const cudaDeviceProp& properties,
                       std::span<const MixtureJob> jobs, const StopSignal& stop) {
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
