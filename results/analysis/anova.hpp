// Functional analysis of variance (fANOVA) works on a random forest that is fitted to the values.
// See Hutter, Hoos and Leyton-Brown, "An efficient approach for assessing hyperparameter
// importance" (2014).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lockstep::results {

// A factor is one argument of the function. Its cells count equally, however many values they hold.
struct AnovaFactor {
  static constexpr int kMaxCells = 64;

  int cell_count = 0;
  bool is_ordered = true;
  std::vector<uint8_t> cells;  // [value]
};

// A main effect is the fraction of the function's variance that one factor explains by itself.
struct MainEffect {
  double fraction;
  double stddev;  // This is its standard deviation over the trees.
};

// Returns an effect for each factor. The values must be finite.
std::vector<MainEffect> main_effects(std::span<const AnovaFactor> factors,
                                     std::span<const double> values);

}  // namespace lockstep::results
