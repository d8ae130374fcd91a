// What a back end does with one formula. Host code only.
#pragma once

#include "kernels/common/dispatch.hpp"
#include "kernels/common/hmc/chain.hpp"
#include "kernels/common/likelihood/posterior.hpp"
#include "kernels/common/likelihood/toys.hpp"

namespace lockstep::kernels {

// Consecutive parts of some events.
struct PartRange {
  int first, end;
};

// Other processes, which sum the later parts of a fit's events while this one sums the first.
class FitHelpers {
 public:
  virtual ~FitHelpers() = default;

  // Sets them going, and returns how many parts are left to the caller.
  virtual int ask(const FitProblem& problem, const Density& density) noexcept = 0;
  // Waits for them. `sums` is the host's [part][sum], of all parts.
  virtual void collect(std::span<double> sums) noexcept = 0;
};

// The jobs of a call run side by side.
class FitKernels {
 public:
  virtual ~FitKernels() = default;

  // What minimise() takes of the device for a job.
  virtual size_t scratch_bytes(const FitEvents& events) const = 0;
  // From their starts, until they want no more points, or `stop`. Their progress is one array.
  virtual void minimise(std::span<const FitJob> jobs, const StopSignal& stop) = 0;
  // As minimise(), and with the same result.
  virtual void minimise_with(FitHelpers& helpers, const FitJob& job, const StopSignal& stop) = 0;
  // A helper's work. The density and `sums`, which is [part of the range][sum], are the host's.
  virtual void sum_parts(const FitProblem& problem, const Density& density, PartRange parts,
                         std::span<double> sums) = 0;
  virtual void run_chains(const FitPosterior& posterior, std::span<const ChainJob> jobs) = 0;
  // The source is the host's.
  virtual void simulate(const ToySource& source, std::span<const ToyJob> jobs) = 0;
};

// The device must outlive the kernels.
LOCKSTEP_BACKEND_FUNCTION(make_likelihood_kernels,
                          std::unique_ptr<FitKernels>(Device&, const Formula&))

}  // namespace lockstep::kernels
