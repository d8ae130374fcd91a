#include "kernels/cuda/quantiles.hpp"
#include "kernels/cuda/runtime/ptx.cuh"

namespace lockstep::kernels::cuda {
namespace {

__global__ void answer_look_ups(const LookUpJob job) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < job.count) job.answer(i);
}

}  // namespace

Kernel<LookUpJob> look_up_kernel() { return ptx::entry(answer_look_ups); }

}  // namespace lockstep::kernels::cuda
