// Whitening by the inverse square root of the covariance, as TMVA's "D" transformation does.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace lockstep {

// It changes the inputs at `places` of each row, which has `stride` floats.
struct Decorrelation {
  std::vector<size_t> places;
  std::vector<double> matrix;  // symmetric, [places][places]

  // The inputs have a mean of 0. A direction along which they do not vary maps to 0.
  static Decorrelation fit(std::span<const float> rows, size_t stride, std::vector<size_t> places);
  void apply(std::span<float> rows, size_t stride) const;
};

}  // namespace lockstep
