// From feature columns to a network's float32 inputs.
#pragma once

#include "base/table/table.hpp"
#include "engine/preprocessing/decorrelation.hpp"
#include "engine/preprocessing/number_map.hpp"

namespace lockstep {

// `lockstep tune` pools the categories with fewer training events than this.
constexpr int kRareCategory = 5;
constexpr size_t kMaxCategories = 1000;  // of one column; the rest are pooled

struct PreprocessingChoice {
  Scaler scaler = Scaler::kStandard;
  int bins = 0;
  bool marks_missing = true;
  int min_category_count = 1;  // rarer categories are pooled
  bool is_bounded = true;      // whether inputs are clipped near their range in training

  auto operator<=>(const PreprocessingChoice&) const = default;
};

// A number gives its map's inputs, which are 0 where it is missing, and then a 0/1 input that marks
// those rows. Text gives a 0/1 input for each of `levels`, and then one for all others.
struct Feature {
  std::string name;
  bool is_text = false;
  NumberMap map;
  bool had_missing = false;  // among the training rows
  bool marks_missing = false;
  bool is_date = false;
  bool is_float32 = false;  // whether that type holds every training value exactly
  Names levels;             // sorted
  bool pools = false;

  size_t inputs() const {
    return is_text ? levels.size() + static_cast<size_t>(pools)
                   : map.inputs() + static_cast<size_t>(marks_missing);
  }
};

struct Preprocessing {
  std::vector<Feature> features;
  Decorrelation decorrelation;  // of the numbers' first inputs

  static Preprocessing fit(const Table& train, const PreprocessingChoice& choice = {});
  static Preprocessing from_json(const Json& json);
  Json json() const;

  // False for one read from damaged JSON.
  bool is_consistent() const;
  int inputs() const;
  // Those that it reads, as a table without rows.
  Table columns() const;
  // [row][input]. Columns are matched by name.
  std::vector<float> apply(const Table& table) const;
  // The same. The table's memory is handed back as the inputs take up theirs.
  std::vector<float> apply(Table&& table) const;
  // A sentence for each column with cells that the training rows did not prepare it for.
  Names input_warnings(const Table& table) const;
};

}  // namespace lockstep
