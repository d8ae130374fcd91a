// This header gives elementary functions on vectors, within a few units in the last place. NaN
// stays NaN. Those of xsimd and SLEEF are slower, and round differently.
#pragma once

#include "kernels/common/likelihood/exp_series.hpp"
#include "kernels/cpu/simd/vectors.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

struct SimdMath {
  LOCKSTEP_PORTABLE static Floats divide(Floats a, Floats b) { return a / b; }

  LOCKSTEP_PORTABLE static Floats exp(Floats x) {
    const Reduced e = reduce(x);
    return e.power * e.rest + e.power;
  }

  // It may be 0 from -120 down.
  LOCKSTEP_PORTABLE static Floats exp2(Floats x) {
#ifdef __AVX512F__
    // The polynomial has the least relative error, 1e-7, within a half of 0.
    const Floats whole = _mm512_maskz_roundscale_ps(0xFFFF, x, _MM_FROUND_NO_EXC);
    // NOLINTNEXTLINE(modernize-use-std-numbers)
    const Floats rest = polynomial(x - whole, 1.0F, 0.693146978F, 0.240222421F, 0.0555073374F,
                                   0.00967151281F, 0.00132647272F);
    return _mm512_maskz_scalef_ps(0xFFFF, rest, whole);
#else
    return x < -120 ? Floats{} : exp(x * std::numbers::ln2_v<float>);
#endif
  }

  LOCKSTEP_PORTABLE static Floats expm1(Floats x) {
    const Reduced e = reduce(x);
    return e.power * e.rest + (e.power - 1.0F);
  }

  // x must be positive and normal.
  LOCKSTEP_PORTABLE static Floats log(Floats x) {
    // x = 2^n m, with m between the roots of 1/2 and 2, and log m = 2 atanh s.
    const auto lowest = reinterpret_cast<Bits>(broadcast(std::numbers::sqrt2_v<float> / 2));
    const Integers n = reinterpret_cast<Integers>(reinterpret_cast<Bits>(x) - lowest) >> 23;
    const auto m =
        reinterpret_cast<Floats>(reinterpret_cast<Bits>(x) - (reinterpret_cast<Bits>(n) << 23));
    const Floats s = (m - 1.0F) / (m + 1.0F);
    const Floats t = s * s;
    const Floats series = polynomial(t, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
    return __builtin_convertvector(n, Floats) * std::numbers::ln2_v<float> + s * series + 0.0F * x;
  }

  // This is the rational function of degrees 9 and 8 with the least relative error, 1e-8, up to
  // 8.25. From there it goes on in proportion to x, and is cut off at 1.
  template <Floats (*kDivide)(Floats, Floats) = divide>
  LOCKSTEP_PORTABLE static Floats tanh(Floats x) {
    const Floats t = at_most(x * x, broadcast(68));
    const Floats above =
        x * polynomial(t, 1.0F, 0.134314522F, 3.55581171e-3F, 2.16192584e-5F, 1.48071067e-8F);
    const Floats below =
        polynomial(t, 1.0F, 0.467647791F, 2.61051767e-2F, 3.3848625e-4F, 8.35881906e-7F);
    return at_least(at_most(kDivide(above, below), broadcast(1)), broadcast(-1));
  }

  LOCKSTEP_PORTABLE static Floats sigmoid(Floats x) { return 1.0F / (1.0F + exp(-x)); }

  LOCKSTEP_PORTABLE static Floats rsqrt(Floats x) {
#ifdef __AVX512F__
    const Floats guess = _mm512_maskz_rsqrt14_ps(0xFFFF, x);  // A Newton step doubles its 14 bits.
    return guess * (1.5F - 0.5F * x * guess * guess);
#else
    return 1.0F / square_root(x);
#endif
  }

 private:
  // The constant term comes first.
  template <class... Higher>
  LOCKSTEP_PORTABLE static Floats polynomial(Floats x, float lowest, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) {
      return broadcast(lowest);
    } else {
      return multiply_add(polynomial(x, higher...), x, broadcast(lowest));
    }
  }

  // exp(x) = power * (1 + rest), where power is a power of two.
  struct Reduced {
    Floats power, rest;
  };

  LOCKSTEP_PORTABLE static Reduced reduce(Floats x) {
    x = at_least(at_most(x, broadcast(86)), broadcast(-86));
    // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits, here with the
    // exponent's bias.
    constexpr float kRounder = 0x1.8p23F + 127;
    const Floats shifted = x * std::numbers::log2e_v<float> + kRounder;
    const Floats n = shifted - kRounder;
    // ln 2 is split in two. The first part is short enough for its product with n to be exact.
    constexpr float kHigh = static_cast<int>(std::numbers::ln2 * 0x1p16) * 0x1p-16F;
    constexpr auto kLow = static_cast<float>(std::numbers::ln2 - kHigh);
    const Floats r = (x - n * kHigh) - n * kLow;
    // The series is summed in two halves, because online training waits for the result.
    const Floats series =
        polynomial(r, 0.5F, 1.0F / 6) + r * r * polynomial(r, 1.0F / 24, 1.0F / 120, 1.0F / 720);
    return {reinterpret_cast<Floats>(reinterpret_cast<Bits>(shifted) << 23), r + r * r * series};
  }
};

// This variant suits long runs of independent values, which would queue for the divider.
struct BulkMath : SimdMath {
  LOCKSTEP_PORTABLE static Floats tanh(Floats x) { return SimdMath::tanh<divide_by_normal>(x); }

 private:
  LOCKSTEP_PORTABLE static Floats divide_by_normal(Floats a, Floats b) {
#ifdef __AVX512F__
    const Floats guess = _mm512_maskz_rcp14_ps(0xFFFF, b);
    return a * multiply_add(guess, multiply_add(-b, guess, broadcast(1)), guess);
#else
    return a / b;
#endif
  }
};

// These are within two units in the last place.
struct DoubleMath {
  LOCKSTEP_PORTABLE static Doubles exp(Doubles x) { return exp_by_series<LongBits>(x); }

  // x must be positive and normal. The method is that of SimdMath::log.
  LOCKSTEP_PORTABLE static Doubles log(Doubles x) {
    const LongBits one = bits_of(1);
    const LongBits biased = (reinterpret_cast<LongBits>(x) + (one - bits_of(M_SQRT1_2))) >> 52;
    const auto m = reinterpret_cast<Doubles>(reinterpret_cast<LongBits>(x) + one - (biased << 52));
    const Doubles n = reinterpret_cast<Doubles>(biased | bits_of(kDoubleRounder)) -
                      (kDoubleRounder + kDoubleBias);
    const Doubles s = (m - 1) / (m + 1);
    return n * kLn2High + (s * atanh_series<1>(s * s) + (n * kLn2Low + 0 * x));
  }

  LOCKSTEP_PORTABLE static Doubles sqrt(Doubles x) {
    for (int i = 0; i < kDoubleWidth; ++i) x[i] = __builtin_sqrt(x[i]);
    return x;
  }

  LOCKSTEP_PORTABLE static Doubles reciprocal(Doubles x) { return 1 / x; }

 private:
  LOCKSTEP_PORTABLE static LongBits bits_of(double x) {
    return reinterpret_cast<LongBits>(x - Doubles{});
  }

  template <int kPower>
  LOCKSTEP_PORTABLE static Doubles atanh_series(Doubles t) {
    if constexpr (kPower == 19) {
      return 2.0 / kPower - Doubles{};
    } else {
      return 2.0 / kPower + t * atanh_series<kPower + 2>(t);
    }
  }
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
