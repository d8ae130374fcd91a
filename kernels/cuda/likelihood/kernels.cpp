// This file launches likelihood fits, their chains and their toys on a GPU.
#include "kernels/common/likelihood/kernels.hpp"

#include <array>
#include <numeric>
#include <vector>

#include "kernels/common/growable_buffer.hpp"
#include "kernels/common/hmc/sampler.hpp"
#include "kernels/cuda/likelihood/launch.hpp"
#include "kernels/cuda/runtime/iteration.hpp"

namespace lockstep::kernels::cuda {
namespace {

constexpr auto kProgressOf = [](const auto& job) { return job.lbfgs.progress; };

class CudaLikelihoodKernels final : public LikelihoodKernels {
 public:
  CudaLikelihoodKernels(Device& device, const cudaDeviceProp& gpu, const Formula& formula)
      : device_(device),
        on_host_(formula),
        parts_kernel_(fit_parts_kernel(formula.has_large_pdfs)),
        sums_(formula.sums()),
        formula_memory_(device),
        jobs_(device),
        going_(device),
        densities_(device),
        numbers_(device),
        progress_(device),
        tables_(device),
        formula_(formula_memory_.upload<Formula>({&formula, 1})) {
    // Two blocks share a multiprocessor if they can.
    const auto bytes = [&] { return fit_shared_bytes(formula, threads_); };
    const auto budget = static_cast<int>(gpu.sharedMemPerBlockOptin) / 2 - kStaticSharedBytes;
    while (threads_ > kWarpSize && bytes() > budget) threads_ /= 2;
    shared_bytes_ = bytes();
    if (shared_bytes_ > max_shared_bytes(gpu)) {
      throw std::runtime_error(std::string("this model is too large for the shared memory of ") +
                               gpu.name + ". Use --device cpu.");
    }
    allow_shared_bytes(parts_kernel_, max_shared_bytes(gpu));
    allow_shared_bytes(fit_chains_kernel(), max_shared_bytes(gpu));
  }

  size_t scratch_bytes(const LikelihoodEvents& events) const override {
    return sizeof(LikelihoodJob) + sizeof(int) + sizeof(Density) +
           sizeof(double) * (sums_ * events.parts() + on_host_.table_size);
  }

  void minimise(std::span<const LikelihoodJob> jobs, const StopSignal& stop) override {
    int max_evaluations = 0;
    for (const LikelihoodJob& job : jobs) {
      max_evaluations = std::max(max_evaluations, job.lbfgs.max_evaluations);
    }
    std::vector<int> active(jobs.size());
    std::iota(active.begin(), active.end(), 0);
    LikelihoodLaunch launch = lay_out(jobs, active);
    begin(launch, jobs.size());
    while (!active.empty() && !stop.raised()) {
      launch.active = going_.upload<int>(active);
      for (int round = 0; round < std::min(kStepsPerPoll, max_evaluations); ++round) {
        launch_kernel(parts_kernel_, {active.size() * launch.parts, threads_, shared_bytes_},
                      launch);
        launch_kernel(fit_step_kernel(), {active.size(), kStepThreads}, launch);
      }
      const auto progress = fetch_progress(device_, jobs, kProgressOf);
      std::erase_if(active, [&](int i) { return !jobs[i].lbfgs.needs_evaluation(progress[i]); });
    }
  }

  void minimise_with(LikelihoodWorkers& helpers, const LikelihoodJob& job,
                     const StopSignal& stop) override {
    const LikelihoodLaunch launch = lay_out({&job, 1}, std::array{0});
    begin(launch, 1);
    std::vector<double> sums(static_cast<size_t>(launch.parts) * sums_);
    Density density{};
    while (
        job.lbfgs.needs_evaluation(fetch_progress(device_, std::span(&job, 1), kProgressOf)[0]) &&
        !stop.raised()) {
      device_.download(&density, launch.densities, sizeof density);
      const auto own = static_cast<size_t>(helpers.request(job.problem, density));
      launch_kernel(parts_kernel_, {own, threads_, shared_bytes_}, launch);
      helpers.collect(sums);
      const std::span remote = std::span(sums).subspan(own * sums_);
      device_.upload(launch.sums + own * sums_, remote.data(), remote.size_bytes());
      launch_kernel(fit_step_kernel(), {1, kStepThreads}, launch);
    }
  }

  void sum_parts(const LikelihoodProblem& problem, const Density& density, PartRange parts,
                 std::span<double> sums) override {
    const LbfgsProgress initial{};
    const LikelihoodJob job{
        problem, {.max_evaluations = 1, .progress = progress_.upload(std::span(&initial, 1))}};
    LikelihoodLaunch launch = lay_out({&job, 1}, std::array{0});
    launch.first_part = parts.first;
    device_.upload(launch.densities, &density, sizeof density);
    launch_kernel(parts_kernel_,
                  {static_cast<size_t>(parts.end - parts.first), threads_, shared_bytes_}, launch);
    device_.download(sums.data(), row_of(launch.sums, parts.first, sums_), sums.size_bytes());
  }

  void run_chains(const LikelihoodPosterior& posterior, std::span<const ChainJob> jobs) override {
    const int stride = posterior.problem.events.parts() * sums_ + on_host_.table_size +
                       (2 + ChainState<double>::kArrays) * jobs.front().dimension;
    launch_kernel(
        fit_chains_kernel(), {jobs.size(), threads_, shared_bytes_},
        {formula_, posterior, jobs_.upload(jobs), densities_.reserve<Density>(jobs.size()),
         numbers_.reserve<double>(jobs.size() * stride), stride});
    check(cudaStreamSynchronize(nullptr), "sampling");
  }

  void simulate(const ToySource& source, std::span<const ToyJob> jobs) override {
    int blocks = 0;
    for (const ToyJob& job : jobs) blocks = std::max(blocks, job.events.stride() / kMaxFitThreads);
    const auto moved = std::make_unique<ToySource>(source);
    if (const size_t size = on_host_.table_size; size > 0) {
      move_tables(on_host_, tables_.upload<double>({source.density.tables, size}), moved->density);
    }
    launch_kernel(
        toy_kernel(), {jobs.size() * blocks, kMaxFitThreads},
        {formula_, densities_.upload<ToySource>({moved.get(), 1}), jobs_.upload(jobs), blocks});
    check(cudaStreamSynchronize(nullptr), "drawing toys");
  }

 private:
  static constexpr int kStepThreads = 2 * kWarpSize;

  LikelihoodLaunch lay_out(std::span<const LikelihoodJob> jobs, std::span<const int> active) {
    int parts = 0;
    for (const LikelihoodJob& job : jobs) parts = std::max(parts, job.problem.events.parts());
    return {formula_,
            jobs_.upload(jobs),
            going_.upload(active),
            parts,
            densities_.reserve<Density>(jobs.size()),
            numbers_.reserve<double>(jobs.size() * parts * sums_),
            tables_.reserve<double>(jobs.size() * on_host_.table_size),
            false};
  }

  static void begin(LikelihoodLaunch launch, size_t jobs) {
    launch.is_first = true;
    launch_kernel(fit_step_kernel(), {jobs, kStepThreads}, launch);
  }

  Device& device_;
  Formula on_host_;
  Kernel<LikelihoodLaunch> parts_kernel_;
  int sums_;
  int threads_ = kMaxFitThreads;
  int shared_bytes_ = 0;
  GrowableBuffer formula_memory_, jobs_, going_, densities_, numbers_, progress_, tables_;
  const Formula* formula_;
};

}  // namespace

std::unique_ptr<LikelihoodKernels> make_likelihood_kernels(Device& device, const Formula& formula) {
  return std::make_unique<CudaLikelihoodKernels>(device, gpu_properties(device), formula);
}

}  // namespace lockstep::kernels::cuda
