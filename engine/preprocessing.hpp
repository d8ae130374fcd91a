// From feature columns to a network's float32 inputs.
#pragma once

#include "base/json.hpp"
#include "engine/table.hpp"

namespace lockstep {

// Centres and scales in double, so that a column far from 0 keeps its digits in float32.
struct Scaling {
  double offset = 0;
  double unit = 0;  // the standard deviation; 0 for a constant column, which maps to 0

  // Over the values that are not NaN.
  static Scaling fit(std::span<const double> values);
  double apply(double value) const { return unit == 0 ? 0 : (value - offset) / unit; }
};

// A number gives one standardised input, which is 0 where the number is missing, and then a 0/1
// input that marks those rows if any training row is one. Text gives a 0/1 input for each level
// among the training rows.
struct Feature {
  std::string name;
  bool is_text = false;
  Scaling scaling;
  bool marks_missing = false;
  Names levels;

  size_t inputs() const { return is_text ? levels.size() : 1 + static_cast<size_t>(marks_missing); }
};

struct Preprocessing {
  std::vector<Feature> features;

  static Preprocessing fit(const Table& train);
  static Preprocessing from_json(const Json& json);
  Json json() const;

  int inputs() const;
  // [row][input]. Columns are matched by name.
  std::vector<float> apply(const Table& table) const;
  // The same. The table's memory is handed back as the inputs take up theirs.
  std::vector<float> apply(Table&& table) const;
  // A sentence for each column with cells that the training rows did not prepare it for.
  Names surprises(const Table& table) const;
};

}  // namespace lockstep
