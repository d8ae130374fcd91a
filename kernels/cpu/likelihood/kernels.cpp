// This file runs likelihood fits, their chains and their toys on the CPU's threads.
#include "kernels/common/likelihood/kernels.hpp"

#include "kernels/cpu/device.hpp"
#include "kernels/cpu/parallel_for.hpp"
#include "lockstep/kernels/cpu/chains.hpp"

namespace lockstep::kernels::cpu {
namespace {

class CpuLikelihoodKernels final : public LikelihoodKernels {
 public:
  CpuLikelihoodKernels(const Formula& formula, const Device& device)
      : formula_(formula),
        routines_(routines_of(device)),
        threads_(device.properties().host_threads) {}

  size_t scratch_bytes(const LikelihoodEvents& /*events*/) const override { return 0; }

  void minimise(std::span<const LikelihoodJob> jobs, const StopSignal& stop) override {
    run_fits(jobs, nullptr, stop);
  }

  void minimise_with(LikelihoodWorkers& workers, const LikelihoodJob& job,
                     const StopSignal& stop) override {
    run_fits({&job, 1}, &workers, stop);
  }

  void sum_parts(const LikelihoodProblem& problem, const Density& density, PartRange parts,
                 std::span<double> sums) override {
    parallel_for(std::span(&parts, 1), threads_.count(),
                 [&](PartRange range) { sum_range(problem, density, range, sums.data()); });
  }

  void run_chains(const LikelihoodPosterior& posterior, std::span<const ChainJob> jobs) override {
    threads_.for_each(jobs, [&](const ChainJob& job) {
      with_target(posterior.problem, nullptr, [&]<class Inner>(Inner& inner) {
        std::vector<double> memory(size_t{ChainState<double>::kArrays + 2} * job.dimension);
        UnconstrainedTarget<Inner> target{inner, posterior, job.dimension, memory.data()};
        SerialTeam team;
        HmcSampler(team, target, job, row_of(memory.data(), 2, job.dimension)).run();
      });
    });
  }

  void simulate(const ToySource& source, std::span<const ToyJob> jobs) override {
    parallel_for(jobs, threads_.count(), [&](const ToyJob& job) {
      for (int row = 0; row < job.events.stride(); ++row) fill_toy_row(formula_, source, job, row);
    });
  }

 private:
  void run_fits(std::span<const LikelihoodJob> jobs, LikelihoodWorkers* workers,
                const StopSignal& stop) const {
    parallel_for(jobs, threads_.count(), [&](const LikelihoodJob& job) {
      with_target(job.problem, workers, [&](auto& target) {
        SerialTeam team;
        kernels::minimise(team, target, job.lbfgs,
                          [&](const LbfgsProgress& /*progress*/) { return !stop.raised(); });
      });
    });
  }

  void sum_range(const LikelihoodProblem& problem, const Density& density, PartRange parts,
                 double* sums) const {
    constexpr double kWorkOfPdf = 5;  // in vector instructions per event
    for_each_part(parts.end - parts.first,
                  kWorkOfPdf * formula_.pdf_count * problem.events.part_size(), [&](int i) {
                    routines_.likelihood_part(formula_, density, problem, parts.first + i,
                                              row_of(sums, i, formula_.sums()));
                  });
  }

  template <class Use>
  void with_target(const LikelihoodProblem& problem, LikelihoodWorkers* workers,
                   const Use& use) const {
    const int parts = problem.events.parts();
    const int width = formula_.sums();
    std::vector<double> sums(static_cast<size_t>(parts) * width);
    const auto sum_events = [&](SerialTeam& team, const Density& density) {
      const int own = workers == nullptr ? parts : workers->request(problem, density);
      sum_range(problem, density, {0, own}, sums.data());
      if (workers != nullptr) workers->collect(sums);
      add_parts(team, parts, width, sums.data());
      return sums.data();
    };
    Density density{};
    std::vector<double> tables(formula_.table_size);
    LikelihoodTarget<decltype(sum_events)> target{formula_, problem, density, tables.data(),
                                                  sum_events};
    use(target);
  }

  Formula formula_;
  const Routines& routines_;
  ChainThreads threads_;
};

}  // namespace

std::unique_ptr<LikelihoodKernels> make_likelihood_kernels(Device& device, const Formula& formula) {
  return std::make_unique<CpuLikelihoodKernels>(formula, device);
}

}  // namespace lockstep::kernels::cpu
