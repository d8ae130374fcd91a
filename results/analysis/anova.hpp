// Functional analysis of variance, on a random forest that is fitted to the values. After Hutter,
// Hoos and Leyton-Brown, "An efficient approach for assessing hyperparameter importance" (2014).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lockstep {

// One argument of the function. Its cells count equally, however many values fall in each.
struct AnovaFactor {
  static constexpr int kMostCells = 64;

  int cell_count = 0;
  bool is_ordered = true;
  std::vector<uint8_t> cells;  // of each value
};

// The share of the function's variance that one factor explains by itself.
struct MainEffect {
  double share;
  double spread;  // its standard deviation over the trees
};

// For each factor. The values must be finite.
std::vector<MainEffect> main_effects(std::span<const AnovaFactor> factors,
                                     std::span<const double> values);

}  // namespace lockstep
