// This file launches likelihood fits, their chains and their toys on a GPU.
#include "kernels/common/likelihood/kernels.hpp"

#include <array>
#include <numeric>
#include <vector>

#include "kernels/common/growing_memory.hpp"
#include "kernels/common/hmc/sampler.hpp"
#include "kernels/cuda/likelihood/launch.hpp"
#include "kernels/cuda/runtime/iteration.hpp"

namespace lockstep::kernels {
namespace {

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

}  // namespace

std::unique_ptr<FitKernels> cuda::make_likelihood_kernels(Device& device, const Formula& formula) {
  return std::make_unique<CudaFitKernels>(device, gpu_properties(device), formula);
}

}  // namespace lockstep::kernels
