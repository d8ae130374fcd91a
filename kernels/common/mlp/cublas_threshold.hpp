// From these sizes on, a GPU trains a network through cuBLAS, and not in one thread block.
#pragma once

#include <cstdint>

namespace lockstep::kernels {

// The thresholds apply to the parameter count times the batch size. A cuBLAS step takes about 100
// microseconds alone, and 30 among others, while a hundred blocks train for the price of one. At a
// threshold a block's step takes about 1 ms, and a single network loses more than many gain.
constexpr int64_t kCublasFp32Threshold = int64_t{1} << 22;
constexpr int64_t kCublasOffChipThreshold = int64_t{1} << 27;
constexpr int64_t kCublasOnChipThreshold = int64_t{1} << 28;
constexpr int kMaxUnitsPerBlock = 2560;  // With more, 16 events' activations fill shared memory.

}  // namespace lockstep::kernels
