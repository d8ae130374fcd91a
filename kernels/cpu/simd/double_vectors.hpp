// This header gives elementary functions on vectors of doubles, within two units in the last place.
#pragma once

#include "kernels/common/likelihood/exp_series.hpp"
#include "kernels/cpu/simd/vectors.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {

constexpr int kDoubleWidth = kWidth / 2;

using Doubles = double __attribute__((vector_size(sizeof(Floats))));
using LongBits = uint64_t __attribute__((vector_size(sizeof(Floats))));

struct DoubleMath {
  LOCKSTEP_PORTABLE static Doubles exp(Doubles x) { return exp_by_series<LongBits>(x); }

  // x must be positive and normal. With x = 2^n m and m between the roots of 1/2 and 2, log m is 2
  // atanh s.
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

}  // namespace lockstep::kernels::LOCKSTEP_ISA
