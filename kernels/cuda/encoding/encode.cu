// This kernel has a thread for each rule of each row.
#include "kernels/cuda/encoding/launch.hpp"
#include "kernels/cuda/runtime/ptx.cuh"

namespace lockstep::kernels::cuda {
namespace {

__global__ void apply_rules(const EncodingJob job) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t row = index / job.rule_count;
  if (row < job.rows) job.encode(job.rules[index % job.rule_count], static_cast<int>(row));
}

}  // namespace

Kernel<EncodingJob> encoding_kernel() { return ptx::entry(apply_rules); }

}  // namespace lockstep::kernels::cuda
