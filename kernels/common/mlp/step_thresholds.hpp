// From these sizes on, a GPU trains a network on more than one thread block. A step's size is the
// parameter count times the batch size.
#pragma once

#include <cstdint>

namespace lockstep::kernels {

// One block would take longer for such a step than a few launches over the whole GPU, so a small
// population would leave most of it idle.
inline bool outgrows_a_block(int64_t step, bool mixed_precision) {
  return step >= int64_t{1} << (mixed_precision ? 25 : 22);
}

// Such a network keeps the GPU busy by itself, with one launch for each product.
inline bool suits_cublas(int units, int64_t step) {
  constexpr int kMaxUnits = 2560;  // This counts the inputs too.
  return units > kMaxUnits || step >= int64_t{1} << 31;
}

}  // namespace lockstep::kernels
