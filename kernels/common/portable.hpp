// This header lets one source serve as device code and as host code for several instruction sets.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

// Host copies are always inlined. An out-of-line copy would be emitted once per instruction set
// under one name, and the linker could hand the AVX-512 copy to every caller. For the same reason,
// and because devices lack them, portable code uses no standard-library templates.
#ifdef __CUDACC__
#define LOCKSTEP_PORTABLE __device__ __forceinline__
#define LOCKSTEP_UNROLL _Pragma("unroll")
#define LOCKSTEP_UNROLL_ON_GPU _Pragma("unroll")
#define LOCKSTEP_ROLLED _Pragma("unroll 1")
#define LOCKSTEP_INLINED
#define LOCKSTEP_OUT_OF_LINE __device__ __noinline__
#else
#define LOCKSTEP_PORTABLE [[gnu::always_inline]] inline
#define LOCKSTEP_UNROLL _Pragma("GCC unroll 16")
#define LOCKSTEP_UNROLL_ON_GPU
#define LOCKSTEP_ROLLED
// This marks lambdas whose operands must stay in registers.
#define LOCKSTEP_INLINED __attribute__((always_inline))
// Code for one instruction set may call such a function only in a template of its own types.
#define LOCKSTEP_OUT_OF_LINE [[gnu::noinline]]
#endif

namespace lockstep::kernels {

template <class T>
LOCKSTEP_PORTABLE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
LOCKSTEP_PORTABLE T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
LOCKSTEP_PORTABLE T square(T value) {
  return value * value;
}

// Returns the index of the lowest set bit. The word must not be 0.
LOCKSTEP_PORTABLE int lowest_bit(uint64_t bits) {
#ifdef __CUDACC__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

template <class T>
LOCKSTEP_PORTABLE T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
LOCKSTEP_PORTABLE T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

// T is a float, or a SIMD vector of floats.
template <class T>
LOCKSTEP_PORTABLE T square_root(T value) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return sqrtf(value);
  } else {
    T root{};
    for (size_t i = 0; i < sizeof(T) / sizeof(float); ++i) root[i] = sqrtf(value[i]);
    return root;
  }
}

LOCKSTEP_PORTABLE float exponential(float x) { return expf(x); }
LOCKSTEP_PORTABLE double exponential(double x) { return exp(x); }

// Returns the start of a row in a matrix whose size may pass 2^31.
template <class T>
LOCKSTEP_PORTABLE T* row_of(T* matrix, int row, int stride) {
  return matrix + static_cast<std::ptrdiff_t>(row) * stride;
}

// Returns the first index in [low, high) at which `holds` is false, or `high`. It is a bisection.
template <class Holds>
LOCKSTEP_PORTABLE int first_failing(int low, int high, Holds holds) {
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

LOCKSTEP_PORTABLE bool is_finite(double value) { return value * 0 == 0; }

}  // namespace lockstep::kernels
