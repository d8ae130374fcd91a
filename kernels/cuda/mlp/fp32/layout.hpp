// Which parts of a float32 network live in shared memory. The rest stays in device memory, so a
// network of any size trains, and with the same arithmetic.
#pragma once

#include "kernels/common/mlp/fp32_network.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels {

constexpr int kDenseWarps = 8;
constexpr int kDenseBlocks = 2;  // that many share a multiprocessor's registers

// Byte offsets in shared memory, or kOffChip.
struct DensePlan {
  static constexpr int kOffChip = -1;

  int buffers, weights, gradient, first_moments, second_moments, bytes;

  // The most used arrays get the first pick.
  LOCKSTEP_PORTABLE static DensePlan of(const Shape& shape, int capacity) {
    DensePlan plan{};
    plan.bytes = sort_bytes(kDenseWarps);
    const auto take = [&](int floats) {
      if (floats > (capacity - plan.bytes) / 4) return kOffChip;
      return (plan.bytes += 4 * floats) - 4 * floats;
    };
    plan.buffers = take(DenseLayout<kCudaChunkRows>::of(shape).size);
    plan.weights = take(shape.size());
    plan.gradient = take(shape.size());
    plan.first_moments = take(shape.size());
    plan.second_moments = take(shape.size());
    return plan;
  }
};

}  // namespace lockstep::kernels
