// What a back end does with one formula. Host code only.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/common/fit/posterior.hpp"
#include "kernels/common/fit/toys.hpp"
#include "kernels/common/hmc/chain.hpp"

namespace lockstep::kernels {

// The jobs of a call run side by side.
class FitKernels {
 public:
  virtual ~FitKernels() = default;

  // What minimise() takes of the device for a job.
  virtual size_t scratch_bytes(const FitEvents& events) const = 0;
  // From their starts, until they want no more points, or `stop`. Their progress is one array.
  virtual void minimise(std::span<const FitJob> jobs, const StopSignal& stop) = 0;
  virtual void run_chains(const FitPosterior& posterior, std::span<const ChainJob> jobs) = 0;
  // The source is the host's.
  virtual void simulate(const ToySource& source, std::span<const ToyJob> jobs) = 0;
};

}  // namespace lockstep::kernels
