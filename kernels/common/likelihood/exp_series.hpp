// This header computes exp(x) in double without a branch, within two units in the last place.
#pragma once

#include <numbers>

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

// Adding it rounds a double to a whole number, and leaves that in the low bits.
constexpr double kDoubleRounder = 0x1.8p52;
constexpr double kDoubleBias = 1023;
// ln 2 is split in two, so that the first part's product with an exponent is exact.
constexpr double kLn2High = 0x1.62e42feep-1;  // NOLINT(modernize-use-std-numbers)
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

template <int kPower, class Lanes>
LOCKSTEP_PORTABLE Lanes exp_series(Lanes r, double coefficient) {
  if constexpr (kPower == 12) {
    return coefficient - Lanes{};
  } else {
    return coefficient + r * exp_series<kPower + 1>(r, coefficient / (kPower + 1));
  }
}

// Lanes is a double or a vector of them, and Bits is as wide. It is 0 below -708, and keeps NaN.
template <class Bits, class Lanes>
LOCKSTEP_PORTABLE Lanes exp_by_series(Lanes x) {
  const Lanes limited = lesser(x, 709 - Lanes{});
  const Lanes shifted = limited * std::numbers::log2e + (kDoubleRounder + kDoubleBias);
  const Lanes n = shifted - (kDoubleRounder + kDoubleBias);
  const Lanes r = (limited - n * kLn2High) - n * kLn2Low;
  const auto power = __builtin_bit_cast(Lanes, __builtin_bit_cast(Bits, shifted) << 52);
  const Lanes result = power * (1 + r * exp_series<1>(r, 1));
  return x < -708 ? Lanes{} : result;
}

}  // namespace lockstep::kernels
