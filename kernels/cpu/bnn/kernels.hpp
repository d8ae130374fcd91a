// The CPU gives each chain of a Bayesian network a thread, which idle threads help.
#pragma once

#include "kernels/common/bnn/kernels.hpp"
#include "kernels/cpu/routines.hpp"

namespace lockstep::kernels::cpu {

// A predictor applies networks of one shape to a few events, on one thread.
class BnnPredictor {
 public:
  BnnPredictor(const BnnShape& shape, const BnnEvents& sizes, std::span<const float> chunks);

  // `outputs` is [output][event].
  void predict(const float* weights, float* outputs) const;

 private:
  BnnShape shape_;
  BnnEvents events_;
  const Routines& routines_;
  DeviceMemory chunks_, scratch_;
};

}  // namespace lockstep::kernels::cpu
