// This file has the facts about kernels and thread blocks that both host and device code need.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels::cuda {

// Every kernel takes one argument.
template <class Argument>
using Kernel = void (*)(Argument);

constexpr int kWarpSize = 32;
constexpr int kMaxWarps = 16;
constexpr int kCudaChunkRows = 32;
constexpr int kSortDigits = 256;
constexpr int kStaticSharedBytes = 2560;  // No kernel declares more.
// Every GPU with mixed precision gives a block this much.
constexpr int kMinMixedSharedBytes = 99 << 10;

LOCKSTEP_PORTABLE int sort_bytes(int warps) {
  return warps * kSortDigits * static_cast<int>(sizeof(int));
}

}  // namespace lockstep::kernels::cuda
