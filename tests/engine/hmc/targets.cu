#include "lockstep/kernels/cuda/chains.cuh"
#include "tests/engine/hmc/targets.hpp"

namespace lockstep::test {

kernels::RunChains on_gpu(SkewedScales target, kernels::Device& device) {
  return kernels::cuda::chains_on_gpu(target, device);
}

kernels::RunChains on_gpu(WideNormal target, kernels::Device& device) {
  return kernels::cuda::chains_on_gpu(target, device);
}

}  // namespace lockstep::test
