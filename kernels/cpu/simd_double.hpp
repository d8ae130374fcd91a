// Vectors of doubles, and elementary functions on them within two units in the last place.
#pragma once

#include <numbers>

#include "kernels/cpu/simd.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {

constexpr int kDoubleWidth = kWidth / 2;

using Doubles = double __attribute__((vector_size(sizeof(Floats))));
using LongBits = uint64_t __attribute__((vector_size(sizeof(Floats))));

struct DoubleMath {
  // It is 0 from -708 down. NaN stays NaN.
  LOCKSTEP_PORTABLE static Doubles exp(Doubles x) {
    const Doubles limited = lesser(x, 709 - Doubles{});
    const Doubles shifted = limited * std::numbers::log2e + (kRounder + kBias);
    const Doubles n = shifted - (kRounder + kBias);
    const Doubles r = (limited - n * kLn2High) - n * kLn2Low;
    const auto power = reinterpret_cast<Doubles>(reinterpret_cast<LongBits>(shifted) << 52);
    return x < -708 ? Doubles{} : power * (1 + r * exp_series<1>(r, 1));
  }

  // Of a positive, normal number: x = 2^n m, with m between the roots of 1/2 and 2, and
  // log m = 2 atanh s.
  LOCKSTEP_PORTABLE static Doubles log(Doubles x) {
    const LongBits one = bits_of(1);
    const LongBits biased = (reinterpret_cast<LongBits>(x) + (one - bits_of(M_SQRT1_2))) >> 52;
    const auto m = reinterpret_cast<Doubles>(reinterpret_cast<LongBits>(x) + one - (biased << 52));
    const Doubles n = reinterpret_cast<Doubles>(biased | bits_of(kRounder)) - (kRounder + kBias);
    const Doubles s = (m - 1) / (m + 1);
    return n * kLn2High + (s * atanh_series<1>(s * s) + (n * kLn2Low + 0 * x));
  }

  LOCKSTEP_PORTABLE static Doubles sqrt(Doubles x) {
    for (int i = 0; i < kDoubleWidth; ++i) x[i] = __builtin_sqrt(x[i]);
    return x;
  }

  LOCKSTEP_PORTABLE static Doubles reciprocal(Doubles x) { return 1 / x; }

 private:
  // Adding it rounds to a whole number, and leaves that in the low bits.
  static constexpr double kRounder = 0x1.8p52;
  static constexpr double kBias = 1023;
  // The first is short enough for its product with an exponent to be exact.
  static constexpr double kLn2High = 0x1.62e42feep-1;  // NOLINT(modernize-use-std-numbers)
  static constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

  LOCKSTEP_PORTABLE static LongBits bits_of(double x) {
    return reinterpret_cast<LongBits>(x - Doubles{});
  }

  template <int kPower>
  LOCKSTEP_PORTABLE static Doubles exp_series(Doubles r, double coefficient) {
    if constexpr (kPower == 12) {
      return coefficient - Doubles{};
    } else {
      return coefficient + r * exp_series<kPower + 1>(r, coefficient / (kPower + 1));
    }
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

}  // namespace lockstep::kernels::LOCKSTEP_ISA
