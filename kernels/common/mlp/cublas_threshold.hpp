// The sizes from which a GPU trains a network through cuBLAS, and not in a block.
#pragma once

#include <cstdint>

namespace lockstep::kernels {

// Through cuBLAS, a lone network's step takes about 100 microseconds, and 30 among others. In
// blocks, a hundred networks train for the price of one. From these steps on, in weights times
// events, a block takes about a millisecond, and a lone network would lose more than a crowd gains.
constexpr int64_t kLargeFloat32Step = int64_t{1} << 22;
constexpr int64_t kLargeOffChipStep = int64_t{1} << 27;
constexpr int64_t kLargeOnChipStep = int64_t{1} << 28;
constexpr int kMostUnitsInABlock = 2560;  // past this, 16 events' activations fill the chip

}  // namespace lockstep::kernels
