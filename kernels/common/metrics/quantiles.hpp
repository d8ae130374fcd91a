// This header looks up quantiles and cumulative probabilities in a distribution of weighted points.
#pragma once

#include "kernels/common/random/philox.hpp"

namespace lockstep::kernels {

struct EmpiricalDistribution {
  const double* values;      // The values rise.
  const double* cumulative;  // Each is the CDF at its value, and the last is 1.
  int count;

  // Returns the least value that has this fraction of the weight at or below it.
  LOCKSTEP_PORTABLE double quantile(double fraction) const {
    return values[lesser(first_failing(0, count, [&](int i) { return cumulative[i] < fraction; }),
                         count - 1)];
  }

  LOCKSTEP_PORTABLE double cdf(double value) const {
    const int below = first_failing(0, count, [&](int i) { return values[i] <= value; });
    return below == 0 ? 0 : cumulative[below - 1];
  }
};

enum class LookUp : int { kQuantile, kCdf, kDraw };

// A job replaces each number but NaN with its answer. The pointers point into the device's memory.
struct LookUpJob {
  EmpiricalDistribution distribution;
  LookUp kind;
  double* numbers;
  int count;
  Key key;         // These two are for draws, which read no number.
  uint64_t first;  // The first draw has this index in its sequence.

  LOCKSTEP_PORTABLE void answer(int i) const {
    double& number = numbers[i];
    if (kind == LookUp::kDraw) {
      const uint64_t index = first + i;
      const Words words = draw(key, Stream::kEmpirical, static_cast<uint32_t>(index),
                               static_cast<uint32_t>(index >> 32));
      number = open_uniform(words.word[0], words.word[1]);
    }
    if (__builtin_isnan(number) != 0) return;
    number = kind == LookUp::kCdf ? distribution.cdf(number) : distribution.quantile(number);
  }
};

}  // namespace lockstep::kernels
