// Look-ups in a distribution of weighted points.
#pragma once

#include "kernels/common/random/philox.hpp"

namespace lockstep::kernels {

struct Distribution {
  const double* values;  // rising
  const double* shares;  // of the weight up to and including each; the last is 1
  int count;

  // The least value that has this share of the weight at or below it.
  LOCKSTEP_PORTABLE double quantile(double share) const {
    return values[lesser(leading([&](int i) { return shares[i] < share; }), count - 1)];
  }

  LOCKSTEP_PORTABLE double share_up_to(double value) const {
    const int below = leading([&](int i) { return values[i] <= value; });
    return below == 0 ? 0 : shares[below - 1];
  }

 private:
  template <class Holds>
  LOCKSTEP_PORTABLE int leading(Holds holds) const {
    int low = 0;
    for (int high = count; low < high;) {
      const int middle = (low + high) / 2;
      if (holds(middle)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

enum class LookUp : int { kQuantile, kShare, kDraw };

// Replaces each number with its answer, and leaves NaN. The pointers are the device's.
struct LookUpJob {
  Distribution distribution;
  LookUp kind;
  double* numbers;
  int count;
  Key key;         // these two are for draws, which read no number
  uint64_t first;  // the first one's place in its sequence

  LOCKSTEP_PORTABLE void answer(int i) const {
    double& number = numbers[i];
    if (kind == LookUp::kDraw) {
      const uint64_t place = first + i;
      const Words words = draw(key, Stream::kEmpirical, static_cast<uint32_t>(place),
                               static_cast<uint32_t>(place >> 32));
      number = open_uniform(words.word[0], words.word[1]);
    }
    if (__builtin_isnan(number) != 0) return;
    number =
        kind == LookUp::kShare ? distribution.share_up_to(number) : distribution.quantile(number);
  }
};

}  // namespace lockstep::kernels
