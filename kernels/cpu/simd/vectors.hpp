// This header defines SIMD vectors for the instruction set that it is compiled for. LOCKSTEP_ISA
// names that set's namespace.
#pragma once

#include <cstring>
#include <utility>

#if defined(__AVX512F__) || defined(__FMA__)
#include <immintrin.h>
#endif

#include "kernels/common/portable.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

#ifdef __AVX512F__
constexpr int kWidth = 16;
constexpr int kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kWidth = 8;
constexpr int kRegisters = 16;
#else
constexpr int kWidth = 4;
constexpr int kRegisters = 16;
#endif

using Floats = float __attribute__((vector_size(kWidth * sizeof(float))));
using Integers = int32_t __attribute__((vector_size(kWidth * sizeof(float))));
using Bits = uint32_t __attribute__((vector_size(kWidth * sizeof(float))));
using Doubles = double __attribute__((vector_size(sizeof(Floats))));
using LongBits = uint64_t __attribute__((vector_size(sizeof(Floats))));
constexpr int kDoubleWidth = kWidth / 2;

// `data` is on a vector's boundary.
LOCKSTEP_PORTABLE Floats* vectors(float* data) { return reinterpret_cast<Floats*>(data); }
LOCKSTEP_PORTABLE int vectors_in(int floats) { return divide_up(floats, kWidth); }

LOCKSTEP_PORTABLE Floats load_unaligned(const float* from) {
  Floats value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

LOCKSTEP_PORTABLE void store_unaligned(float* to, Floats value) {
  std::memcpy(to, &value, sizeof value);
}

LOCKSTEP_PORTABLE Floats broadcast(float value) { return value - Floats{}; }

// Without this, GCC loads a value from memory again for each product that uses it.
LOCKSTEP_PORTABLE Floats in_register(Floats value) {
#ifdef __AVX2__
  asm("" : "+v"(value));
#endif
  return value;
}

// Returns a b + c. Left to fuse these itself, a compiler may round two copies of a loop apart.
LOCKSTEP_PORTABLE Floats multiply_add(Floats a, Floats b, Floats c) {
#ifdef __AVX512F__
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(__FP_FAST_FMAF)
  for (int i = 0; i < kWidth; ++i) c[i] = fmaf(a[i], b[i], c[i]);
  return c;
#else
  return a * b + c;
#endif
}

// These return x if it is NaN. For lesser() and greater(), GCC would compare and blend.
#ifdef __AVX512F__
LOCKSTEP_PORTABLE Floats at_most(Floats x, Floats y) { return _mm512_maskz_min_ps(0xFFFF, y, x); }
LOCKSTEP_PORTABLE Floats at_least(Floats x, Floats y) { return _mm512_maskz_max_ps(0xFFFF, y, x); }
#elif defined(__AVX2__)
LOCKSTEP_PORTABLE Floats at_most(Floats x, Floats y) { return _mm256_min_ps(y, x); }
LOCKSTEP_PORTABLE Floats at_least(Floats x, Floats y) { return _mm256_max_ps(y, x); }
#else
LOCKSTEP_PORTABLE Floats at_most(Floats x, Floats y) { return lesser(x, y); }
LOCKSTEP_PORTABLE Floats at_least(Floats x, Floats y) { return greater(x, y); }
#endif

using EachLane = std::make_integer_sequence<int, kWidth>;

template <int... kLane>
LOCKSTEP_PORTABLE Integers lane_numbers(std::integer_sequence<int, kLane...> /*lanes*/) {
  return Integers{kLane...};
}

// Sets the lanes from `count` on to zero.
LOCKSTEP_PORTABLE Floats first_lanes(Floats value, int count) {
  return lane_numbers(EachLane{}) < count ? value : Floats{};
}

// Cuts a and b into pairs of runs of kRun lanes, and alternates the kWhich-th runs of the two.
template <int kRun, int kWhich, int... kLane>
LOCKSTEP_PORTABLE Floats alternate(Floats a, Floats b,
                                   std::integer_sequence<int, kLane...> /*lanes*/) {
  constexpr auto kSource = [](int lane) {
    return (lane & ~kRun) + kWhich * kRun + ((lane & kRun) == 0 ? 0 : kWidth);
  };
#ifdef __clang__
  return __builtin_shufflevector(a, b, kSource(kLane)...);
#else
  return __builtin_shuffle(a, b, Integers{std::integral_constant<int, kSource(kLane)>::value...});
#endif
}

template <int kRun = kWidth / 2>
LOCKSTEP_PORTABLE void transpose(Floats (&square)[kWidth]) {
  LOCKSTEP_UNROLL
  for (int i = 0; i < kWidth; ++i) {
    if ((i & kRun) != 0) continue;
    const Floats upper = square[i];
    square[i] = alternate<kRun, 0>(upper, square[i | kRun], EachLane{});
    square[i | kRun] = alternate<kRun, 1>(upper, square[i | kRun], EachLane{});
  }
  if constexpr (kRun > 1) transpose<kRun / 2>(square);
}

template <int kRun>
LOCKSTEP_PORTABLE Floats add_runs(Floats a, Floats b) {
  return alternate<kRun, 0>(a, b, EachLane{}) + alternate<kRun, 1>(a, b, EachLane{});
}

// Returns the sum of the lanes, in every lane.
template <int kRun = kWidth / 2>
LOCKSTEP_PORTABLE Floats lane_sum(Floats value) {
  if constexpr (kRun == 0) {
    return value;
  } else {
    return lane_sum<kRun / 2>(add_runs<kRun>(value, value));
  }
}

// Lane i of the result is lane_sum(square[i]), bit for bit. It overwrites the square.
template <int kRun = kWidth / 2>
LOCKSTEP_PORTABLE Floats lane_sums(Floats (&square)[kWidth]) {
  if constexpr (kRun == 0) {
    return square[0];
  } else {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kRun; ++i) square[i] = add_runs<kRun>(square[i], square[i + kRun]);
    return lane_sums<kRun / 2>(square);
  }
}

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
