// This file launches likelihood fits, their chains and their toys on a GPU.
#include "kernels/common/likelihood/kernels.hpp"

#include <array>
#include <numeric>
#include <vector>

#include "kernels/common/growable_buffer.hpp"
#include "kernels/common/hmc/sampler.hpp"
#include "kernels/cuda/likelihood/launch.hpp"
#include "kernels/cuda/runtime/iteration.hpp"

namespace lockstep::kernels {
namespace {

class CudaLikelihoodKernels final : public FitKernels {
 public:
  CudaLikelihoodKernels(Device& device, const cudaDeviceProp& gpu, const Formula& formula)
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
    const auto budget = static_cast<int>(gpu.sharedMemPerBlockOptin) / 2 - kStaticSharedBytes;
    while (threads_ > kWarpSize && bytes() > budget) threads_ /= 2;
    shared_bytes_ = bytes();
    require_shared_bytes(fit_parts_kernel(), gpu, shared_bytes_, "this model");
    require_shared_bytes(fit_chains_kernel(), gpu, shared_bytes_, "this model");
  }

  size_t scratch_bytes(const FitEvents& events) const override {
    return sizeof(FitJob) + sizeof(int) + sizeof(Density) + sizeof(double) * sums_ * events.parts();
  }

  void minimise(std::span<const FitJob> jobs, const StopSignal& stop) override {
    int most_evaluations = 0;
    for (const FitJob& job : jobs) {
      most_evaluations = std::max(most_evaluations, job.descent.most_evaluations);
    }
    std::vector<int> active(jobs.size());
    std::iota(active.begin(), active.end(), 0);
    LikelihoodLaunch launch = lay_out(jobs, active);
    begin(launch, jobs.size());
    while (!active.empty() && !stop.raised()) {
      launch.active = going_.holding<int>(active);
      for (int round = 0; round < std::min(kStepsPerPoll, most_evaluations); ++round) {
        launch_kernel(fit_parts_kernel(), {active.size() * launch.parts, threads_, shared_bytes_},
                      launch);
        launch_kernel(fit_step_kernel(), {active.size(), kStepThreads}, launch);
      }
      const auto progress = fetch_progress(device_, jobs.front().descent.progress, jobs.size());
      std::erase_if(active, [&](int i) { return !jobs[i].descent.wants_point(progress[i]); });
    }
  }

  void minimise_with(FitHelpers& helpers, const FitJob& job, const StopSignal& stop) override {
    const LikelihoodLaunch launch = lay_out({&job, 1}, std::array{0});
    begin(launch, 1);
    std::vector<double> sums(static_cast<size_t>(launch.parts) * sums_);
    Density density{};
    while (job.descent.wants_point(fetch_progress(device_, job.descent.progress, 1)[0]) &&
           !stop.raised()) {
      device_.download(&density, launch.densities, sizeof density);
      const auto own = static_cast<size_t>(helpers.ask(job.problem, density));
      launch_kernel(fit_parts_kernel(), {own, threads_, shared_bytes_}, launch);
      helpers.collect(sums);
      const std::span remote = std::span(sums).subspan(own * sums_);
      device_.upload(launch.sums + own * sums_, remote.data(), remote.size_bytes());
      launch_kernel(fit_step_kernel(), {1, kStepThreads}, launch);
    }
  }

  void sum_parts(const FitProblem& problem, const Density& density, PartRange parts,
                 std::span<double> sums) override {
    const DescentProgress initial{};
    const FitJob job{
        problem, {.most_evaluations = 1, .progress = progress_.holding(std::span(&initial, 1))}};
    LikelihoodLaunch launch = lay_out({&job, 1}, std::array{0});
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
    for (const ToyJob& job : jobs) blocks = std::max(blocks, job.events.stride() / kMaxFitThreads);
    launch_kernel(
        toy_kernel(), {jobs.size() * blocks, kMaxFitThreads},
        {formula_, densities_.holding<ToySource>({&source, 1}), jobs_.holding(jobs), blocks});
    check(cudaStreamSynchronize(nullptr), "drawing toys");
  }

 private:
  static constexpr int kStepThreads = 2 * kWarpSize;

  LikelihoodLaunch lay_out(std::span<const FitJob> jobs, std::span<const int> active) {
    int parts = 0;
    for (const FitJob& job : jobs) parts = std::max(parts, job.problem.events.parts());
    return {formula_,
            jobs_.holding(jobs),
            going_.holding(active),
            parts,
            densities_.with_room_for<Density>(jobs.size()),
            numbers_.with_room_for<double>(jobs.size() * parts * sums_),
            false};
  }

  static void begin(LikelihoodLaunch launch, size_t jobs) {
    launch.is_first = true;
    launch_kernel(fit_step_kernel(), {jobs, kStepThreads}, launch);
  }

  Device& device_;
  int sums_;
  int threads_ = kMaxFitThreads;
  int shared_bytes_ = 0;
  GrowingMemory formula_memory_, jobs_, going_, densities_, numbers_, progress_;
  const Formula* formula_;
};

}  // namespace

std::unique_ptr<FitKernels> cuda::make_likelihood_kernels(Device& device, const Formula& formula) {
  return std::make_unique<CudaLikelihoodKernels>(device, gpu_properties(device), formula);
}

}  // namespace lockstep::kernels
