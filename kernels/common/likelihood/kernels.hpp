// Each back end fits, samples and simulates one formula through this interface. It is host code.
#pragma once

#include "kernels/common/dispatch.hpp"
#include "kernels/common/hmc/chain.hpp"
#include "kernels/common/likelihood/posterior.hpp"
#include "kernels/common/likelihood/toys.hpp"

namespace lockstep::kernels {

// This is a range of the parts into which the events are cut.
struct PartRange {
  int first, end;
};

// Workers are other processes, which sum the later parts while this process sums the first.
class LikelihoodWorkers {
 public:
  virtual ~LikelihoodWorkers() = default;

  // Starts the workers, and returns how many parts are left to the caller.
  virtual int request(const LikelihoodProblem& problem, const Density& density) noexcept = 0;
  // Waits for them. `sums` is the host's [part][sum], of all parts.
  virtual void collect(std::span<double> sums) noexcept = 0;
};

// The jobs of a call run side by side.
class LikelihoodKernels {
 public:
  virtual ~LikelihoodKernels() = default;

  // Returns the device memory that minimise() takes for a job.
  virtual size_t scratch_bytes(const LikelihoodEvents& events) const = 0;
  // Runs the jobs until they end or `stop` is raised. Their progress must be one array.
  virtual void minimise(std::span<const LikelihoodJob> jobs, const StopSignal& stop) = 0;
  // Gives the same result as minimise(), with the workers' help. The formula must have no tables.
  virtual void minimise_with(LikelihoodWorkers& workers, const LikelihoodJob& job,
                             const StopSignal& stop) = 0;
  // Does a worker's sums. The density and `sums`, [part of the range][sum], are in host memory.
  virtual void sum_parts(const LikelihoodProblem& problem, const Density& density, PartRange parts,
                         std::span<double> sums) = 0;
  virtual void run_chains(const LikelihoodPosterior& posterior, std::span<const ChainJob> jobs) = 0;
  // The source and its tables are in host memory.
  virtual void simulate(const ToySource& source, std::span<const ToyJob> jobs) = 0;
};

// The device must outlive the kernels.
LOCKSTEP_BACKEND_FUNCTION(make_likelihood_kernels,
                          std::unique_ptr<LikelihoodKernels>(Device&, const Formula&))

}  // namespace lockstep::kernels
