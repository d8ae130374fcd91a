// RandomSequence reads one Philox stream in order, for host code. The distributions are written out
// because the standard library's differ between implementations.
#pragma once

#include <numbers>
#include <vector>

#include "kernels/common/random/philox.hpp"

namespace lockstep::kernels {

class RandomSequence {
 public:
  // Sequences with different `index` are independent.
  RandomSequence(uint64_t seed, Stream stream, uint32_t index = 0)
      : key_(make_key(seed)), stream_(stream), index_(index) {}

  // Returns a number in [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  // Returns a number in [0, count).
  size_t below(size_t count) { return bits() % count; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  // The last `wanted` items, and the numbers that follow, are those of a whole shuffle.
  template <class T>
  void shuffle(std::vector<T>& items, size_t wanted = SIZE_MAX) {
    size_t i = items.size();
    for (; i > 1 && items.size() - i < wanted; --i) std::swap(items[i - 1], items[below(i)]);
    if (i > 1) drawn_ += i - 1;
  }

 private:
  uint64_t bits() {
    const Words words = draw(key_, stream_, static_cast<uint32_t>(drawn_),
                             static_cast<uint32_t>(drawn_ >> 32), index_);
    ++drawn_;
    return uint64_t{words.word[0]} << 32 | words.word[1];
  }

  Key key_;
  Stream stream_;
  uint32_t index_;
  uint64_t drawn_ = 0;
};

}  // namespace lockstep::kernels
