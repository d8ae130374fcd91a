// What a back end does for the Bayesian networks of one set of events. Host code only.
#pragma once

#include <span>

#include "kernels/common/bnn/network.hpp"
#include "kernels/common/device.hpp"
#include "kernels/common/hmc/chain.hpp"

namespace lockstep::kernels {

class BnnKernels {
 public:
  virtual ~BnnKernels() = default;

  virtual bool uses_tensor_cores(const BnnShape& shape) const = 0;
  // The most device memory that run() takes for each chain.
  virtual size_t scratch_bytes(const BnnPosterior& posterior) const = 0;
  // A job's target is an index into `posteriors`. Jobs start in their order.
  virtual void run(std::span<const BnnPosterior> posteriors, std::span<const ChainJob> jobs) = 0;
};

}  // namespace lockstep::kernels
