// Picks a network's tensor-core kernel and block, from its shape and batch size.
#pragma once

#include <optional>

#include "kernels/cuda/mlp/tensor_core/layout.hpp"

namespace lockstep::kernels {

struct SharedMemory {
  int per_multiprocessor;
  int per_block;  // the most dynamic shared memory that a block can have

  // What each block can have if `blocks` share a multiprocessor.
  int available_to_each(int blocks) const {
    return per_multiprocessor / blocks - (per_multiprocessor - per_block);
  }
};

// Nothing if even 16 events' activations do not fit on the chip.
std::optional<TensorCorePlan> plan_tensor_cores(const Shape& shape, int batch_size,
                                                const RecordLayout& record,
                                                const SharedMemory& memory);

size_t tensor_core_scratch_floats(const Shape& shape);

}  // namespace lockstep::kernels
