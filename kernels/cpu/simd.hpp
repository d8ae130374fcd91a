// Vectors and elementary functions for the instruction set that this file is compiled for.
// LOCKSTEP_ISA names that set's namespace.
#pragma once

#include <cmath>
#include <numbers>

#ifdef __AVX512F__
#include <immintrin.h>
#endif

#include "kernels/common/portable.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {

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
using Integers = uint32_t __attribute__((vector_size(kWidth * sizeof(float))));

// Within a few units in the last place. NaN stays NaN.
struct SimdMath {
  static float exp(float x) { return expf(x); }
  static float log(float x) { return logf(x); }
  static float divide(float a, float b) { return a / b; }

  LOCKSTEP_PORTABLE static Floats exp(Floats x) {
    const Exponential e = reduce(x);
    return e.power * e.rest + e.power;
  }

  LOCKSTEP_PORTABLE static Floats expm1(Floats x) {
    const Exponential e = reduce(x);
    return e.power * e.rest + (e.power - 1.0F);
  }

  LOCKSTEP_PORTABLE static Floats tanh(Floats x) {
    const Floats grown = expm1(x + x);
    return grown / (grown + 2.0F);
  }

  LOCKSTEP_PORTABLE static Floats sigmoid(Floats x) { return 1.0F / (1.0F + exp(-x)); }

  LOCKSTEP_PORTABLE static Floats rsqrt(Floats x) {
#ifdef __AVX512F__
    const Floats guess = _mm512_maskz_rsqrt14_ps(0xFFFF, x);  // one Newton step doubles its 14 bits
    return guess * (1.5F - 0.5F * x * guess * guess);
#else
    Floats root{};
    for (int i = 0; i < kWidth; ++i) root[i] = sqrtf(x[i]);
    return 1.0F / root;
#endif
  }

 private:
  // exp(x) = power * (1 + rest), where power is a power of two.
  struct Exponential {
    Floats power, rest;
  };

  LOCKSTEP_PORTABLE static Exponential reduce(Floats x) {
    const Floats limit = Floats{} + 86.0F;
    x = x > limit ? limit : x;
    x = x < -limit ? -limit : x;
    // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits, here with the
    // exponent's bias.
    constexpr float kRounder = 0x1.8p23F + 127;
    const Floats shifted = x * std::numbers::log2e_v<float> + kRounder;
    const Floats n = shifted - kRounder;
    // ln 2 in two parts, the first short enough for its product with n to be exact.
    constexpr float kHigh = static_cast<int>(std::numbers::ln2 * 0x1p16) * 0x1p-16F;
    constexpr auto kLow = static_cast<float>(std::numbers::ln2 - kHigh);
    const Floats r = (x - n * kHigh) - n * kLow;
    const Floats series =
        0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))));
    return {reinterpret_cast<Floats>(reinterpret_cast<Integers>(shifted) << 23),
            r + r * r * series};
  }
};

}  // namespace lockstep::kernels::LOCKSTEP_ISA
