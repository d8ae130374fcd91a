// This file says which arrays of a float32 network are in shared memory. The rest stay in device
// memory, so a network of any size trains with the same arithmetic.
#pragma once

#include "kernels/common/mlp/fp32_network.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

constexpr int kFp32Warps = 8;
constexpr int kFp32BlocksPerSm = 2;  // That many blocks share a multiprocessor's registers.

// Each array has a byte offset in shared memory, or kOffChip.
struct Fp32Offsets {
  static constexpr int kOffChip = -1;

  int buffers, weights, gradient, first_moments, second_moments, bytes;

  // The most used arrays are placed first.
  LOCKSTEP_PORTABLE static Fp32Offsets of(const MlpShape& shape, int capacity) {
    Fp32Offsets offsets{};
    offsets.bytes = sort_bytes(kFp32Warps);
    const auto take = [&](int floats) {
      if (floats > (capacity - offsets.bytes) / 4) return kOffChip;
      return (offsets.bytes += 4 * floats) - 4 * floats;
    };
    offsets.buffers = take(Fp32Layout<kCudaChunkRows>::of(shape).size);
    offsets.weights = take(shape.size());
    offsets.gradient = take(shape.size());
    offsets.first_moments = take(shape.size());
    offsets.second_moments = take(shape.size());
    return offsets;
  }
};

}  // namespace lockstep::kernels::cuda
