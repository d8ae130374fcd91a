// This file computes a tensor-core network's outputs for validation events.
#pragma once

#include "kernels/cuda/mlp/tensor_core/layered_passes.cuh"
#include "kernels/cuda/mlp/tensor_core/record_loader.cuh"

namespace lockstep::kernels::cuda {

// Takes every `step`th chunk of the events, from chunk `first` on, with the weights that training
// has left in shared memory.
template <TensorCoreKind kKind>
__device__ __forceinline__ void validate_chunks(const MlpLaunch& launch,
                                                TensorCoreBlock<kKind>& block, int warp,
                                                IndexRange events, int first, int step) {
  int start = events.begin + first * block.chunk_rows();
  if (start >= events.end) return;
  const RecordLoader<kKind> loader(launch, block, warp);
  const LayeredPasses<kKind> passes(launch, block, warp);
  const int buffer_bytes = block.plan.buffer_bytes;
  loader.fetch_validation(start, events, 0);
  for (int buffer = 0;; buffer ^= buffer_bytes) {
    ptx::wait_for_copies();
    sync_tiles();
    if (start >= events.end) return;
    const IndexRange rest{start, events.end};
    start += step * block.chunk_rows();
    if (buffer_bytes != 0) loader.fetch_validation(start, events, buffer ^ buffer_bytes);
    passes.validate(buffer, rest);
    if (buffer_bytes != 0) continue;
    __syncthreads();
    loader.fetch_validation(start, events, 0);
  }
}

}  // namespace lockstep::kernels::cuda
