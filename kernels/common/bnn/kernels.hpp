// Each back end samples Bayesian networks through this interface. It is host code.
#pragma once

#include <span>

#include "kernels/common/bnn/network.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/common/hmc/chain.hpp"

namespace lockstep::kernels {

class BnnKernels {
 public:
  virtual ~BnnKernels() = default;

  virtual bool uses_tensor_cores(const BnnShape& shape) const = 0;
  // Returns an upper bound on the device memory that run() takes for each chain.
  virtual size_t scratch_bytes(const BnnPosterior& posterior) const = 0;
  // A job's target is an index into `posteriors`. Jobs start in their order.
  virtual void run(std::span<const BnnPosterior> posteriors, std::span<const ChainJob> jobs) = 0;
};

// The events are in the device's memory. They and the device must outlive the kernels.
LOCKSTEP_BACKEND_FUNCTION(make_bnn_kernels, std::unique_ptr<BnnKernels>(Device&, const BnnEvents&,
                                                                        bool mixed_precision))

}  // namespace lockstep::kernels
