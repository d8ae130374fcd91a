// This file fits a network's tensor-core layout and block size to a GPU's shared memory.
#pragma once

#include <optional>

#include "kernels/cuda/mlp/tensor_core/layout.hpp"

namespace lockstep::kernels::cuda {

struct SharedMemory {
  int per_multiprocessor;
  int per_block;  // A block can have this many bytes of dynamic shared memory.

  // Returns the bytes that each block can have if `blocks` share a multiprocessor.
  int available_to_each(int blocks) const {
    return per_multiprocessor / blocks - (per_multiprocessor - per_block);
  }
};

// Returns nothing if even 16 events' activations do not fit in shared memory.
std::optional<TensorCorePlan> plan_tensor_cores(const MlpShape& shape, const TrainConfig& config,
                                                const RecordLayout& record,
                                                const SharedMemory& memory);

constexpr int kMinDataParallelChunks = 4;

// Returns how many chunks of a batch a group of blocks can take at once, or 0 if no group may.
int data_parallel_chunks(int batch_size, const TensorCorePlan& plan);
// Returns the plan for a block of such a group, which keeps no gradient and no moments.
TensorCorePlan without_state(TensorCorePlan plan);

size_t tensor_core_scratch_floats(int batch_size, const TensorCorePlan& plan);

}  // namespace lockstep::kernels::cuda
