// Takes the place of the real kernels/cuda/runtime/ptx_hopper.cuh. A product is made at once.
#pragma once

#include "tests/emulator/matrices.hpp"

namespace lockstep::kernels::ptx {

using emulator::GroupOperand;

template <int kCells>
void pin(float (&/*sum*/)[kCells]) {}

inline void release_to_tensor_cores() {}
inline void begin_group_mma() {}
inline void commit_group_mma() {}
inline void await_group_mma() {}

template <int kDownA, int kDownB, int kCells>
void group_mma(float (&sum)[kCells], GroupOperand a, GroupOperand b) {
  across_warp(emulator::GroupMultiplyAdd{sum, 2 * kCells, b, kDownB != 0, a, kDownA != 0});
}

template <int kDownB, int kCells>
void group_mma(float (&sum)[kCells], const uint32_t (&a)[4], GroupOperand b) {
  across_warp(emulator::GroupMultiplyAdd{sum, 2 * kCells, b, kDownB != 0, {}, false, a});
}

}  // namespace lockstep::kernels::ptx
