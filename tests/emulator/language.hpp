// This file gives a host compiler the CUDA C++ that the kernels use. It precedes each .cu file.
#pragma once

#include <bit>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "tests/emulator/block.hpp"

#if __CUDA_ARCH__ == 900
#define __CUDA_ARCH_FEAT_SM90_ALL
#endif

#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static  // A kernel whose blocks poll must keep nothing there meanwhile.

#define threadIdx (lockstep::emulator::ids.thread)
#define blockIdx (lockstep::emulator::ids.block)
#define blockDim (lockstep::emulator::ids.block_size)
#define gridDim (lockstep::emulator::ids.grid_size)

struct alignas(8) float2 {
  float x, y;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

struct alignas(8) uint2 {
  unsigned x, y;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

namespace lockstep::emulator {

inline int own_lane() { return ids.thread.x % kLanes; }

inline void require_whole_warp(unsigned mask) {
  if (mask != ~0U) throw std::logic_error("only whole warps are emulated");
}

struct WarpSync {
  static void execute(const Lanes<WarpSync>& /*lanes*/) {}
};

template <class T>
struct Shuffle {
  T value;
  int source;
  T result;

  static void execute(const Lanes<Shuffle>& lanes) {
    for (Shuffle* lane : lanes) lane->result = lanes[lane->source % kLanes]->value;
  }
};

// Finds the lanes that hold the same value as this one.
struct Match {
  unsigned value, result;

  static void execute(const Lanes<Match>& lanes) {
    for (Match* lane : lanes) {
      for (int i = 0; i < kLanes; ++i) lane->result |= (lanes[i]->value == lane->value) << i;
    }
  }
};

}  // namespace lockstep::emulator

inline void __syncthreads() { lockstep::emulator::block_barrier(false); }
inline int __syncthreads_or(bool vote) { return lockstep::emulator::block_barrier(vote); }
inline void __syncwarp() { across_warp(lockstep::emulator::WarpSync{}); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source) {
  lockstep::emulator::require_whole_warp(mask);
  return across_warp(lockstep::emulator::Shuffle<T>{value, source}).result;
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, int distance) {
  const int lane = lockstep::emulator::own_lane();
  return __shfl_sync(mask, value, lane >= distance ? lane - distance : lane);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return __shfl_sync(mask, value, lockstep::emulator::own_lane() ^ bits);
}

inline unsigned __match_any_sync(unsigned mask, unsigned value) {
  lockstep::emulator::require_whole_warp(mask);
  return across_warp(lockstep::emulator::Match{value}).result;
}

inline unsigned __vcmpgeu2(unsigned a, unsigned b) {
  return ((a & 0xFFFF) >= (b & 0xFFFF) ? 0xFFFFU : 0) | (a >> 16 >= b >> 16 ? 0xFFFF0000U : 0);
}

template <class T>
T __ldg(const T* from) {
  return *from;
}

inline float4 __ldcs(const float4* from) { return *from; }
inline void __stcs(float4* to, float4 four) { *to = four; }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __clz(unsigned bits) { return std::countl_zero(bits); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }

template <class T>
T atomicAdd(T* sum, T term) {
  return std::exchange(*sum, *sum + term);
}

inline unsigned long long atomicExch(unsigned long long* cell, unsigned long long value) {
  return std::exchange(*cell, value);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

inline void __trap() { throw std::logic_error("a kernel trapped"); }
