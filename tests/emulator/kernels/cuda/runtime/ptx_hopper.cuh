// This file replaces the real kernels/cuda/runtime/ptx_hopper.cuh. A wgmma finishes at once.
#pragma once

#include "tests/emulator/matrices.hpp"

namespace lockstep::kernels::cuda::ptx {

using emulator::MatrixDescriptor;

template <int kCells>
void fence_registers(float (&/*sum*/)[kCells]) {}

inline void fence_async_proxy() {}
inline void wgmma_fence() {}
inline void wgmma_commit() {}
inline void wgmma_wait() {}

template <int kDownA, int kDownB, int kCells>
void wgmma(float (&sum)[kCells], MatrixDescriptor a, MatrixDescriptor b) {
  across_warp(emulator::Wgmma{sum, 2 * kCells, b, kDownB != 0, a, kDownA != 0});
}

template <int kDownB, int kCells>
void wgmma(float (&sum)[kCells], const uint32_t (&a)[4], MatrixDescriptor b) {
  across_warp(emulator::Wgmma{sum, 2 * kCells, b, kDownB != 0, {}, false, a});
}

}  // namespace lockstep::kernels::cuda::ptx
