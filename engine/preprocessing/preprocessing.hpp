// Preprocessing turns feature columns into a network's float32 inputs.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/table/table.hpp"
#include "engine/preprocessing/decorrelation.hpp"
#include "engine/preprocessing/levels.hpp"
#include "engine/preprocessing/numeric_transform.hpp"
#include "engine/preprocessing/target_statistics.hpp"

namespace lockstep::engine {

// `lockstep tune` pools the categories with fewer training events than this.
constexpr int kRareCategory = 5;
constexpr size_t kMaxCategories = 1000;              // A column's further categories are pooled.
constexpr size_t kMaxIndexedCategories = 1'000'000;  // This limit holds for an indexed column.
constexpr size_t kMaxTableRows = (1 << 24) - 1;      // Float32 holds each index exactly.

enum class BinEdges { kQuantile, kTarget };
// Under the first two, a date also gives its calendar's parts, and its own input either stays at
// the end of its training range or goes on linearly. Under the last it is like any number.
enum class DateInputs { kHold, kExtend, kNumber };

struct PreprocessingOptions {
  Scaler scaler = Scaler::kStandard;
  int bins = 0;
  bool marks_missing = true;
  int min_category_count = 1;  // Rarer categories are pooled.
  bool is_bounded = true;      // If set, inputs are clipped near their range in training.
  int max_one_hot = 0;         // If it is above 0, a column with more levels is indexed.
  bool target_statistics = false;
  BinEdges bin_edges = BinEdges::kQuantile;
  DateInputs dates = DateInputs::kHold;

  auto operator<=>(const PreprocessingOptions&) const = default;
};

// A row holds `dense` ordinary inputs, and then `categories` indices into a table of `levels` rows.
struct InputLayout {
  int dense = 0;
  int categories = 0;
  int levels = 0;
  // These dense inputs hold the scaled numbers that had more than two values in training.
  std::vector<int> continuous;

  bool operator==(const InputLayout&) const = default;
};

// A number gives its map's inputs, which are 0 where it is missing, and then a 0/1 input that marks
// those rows. Text gives a 0/1 input for each of `levels`, and then one for all others.
// Indexed text gives only an index, at the end of the row. Its rows of the table are one for each
// of `levels`, one for all others, and one for missing cells.
struct Feature {
  std::string name;
  bool is_text = false;
  NumericTransform map;
  bool had_missing = false;  // It is set if a training row lacked the value.
  bool marks_missing = false;
  bool is_date = false;
  bool is_calendar = false;  // If it is set, it is a part of a date, and no column of the table.
  bool is_float32 = false;   // It is set if float32 holds every training value exactly.
  Levels levels;
  bool pools = false;
  bool is_indexed = false;
  bool is_continuous = false;  // It is set if a number had more than two values in training.

  size_t table_rows() const { return is_indexed ? levels.size() + 2 : 0; }
  // Returns the number of its dense inputs.
  size_t inputs() const {
    if (is_indexed) return 0;
    return is_text ? levels.size() + static_cast<size_t>(pools)
                   : map.inputs() + static_cast<size_t>(marks_missing);
  }
  bool operator==(const Feature&) const = default;
};

struct Preprocessing {
  // Those of the table come first. Then come either all kCalendarParts of each date, or none.
  std::vector<Feature> features;
  Decorrelation decorrelation;  // It applies to each number's first input.
  // Their inputs follow the features' dense inputs. It is null if there are none.
  std::shared_ptr<const TargetStatistics> statistics;

  // Without targets, it fits no statistics and its bins' edges are quantiles.
  static Preprocessing fit(const Table& train, const PreprocessingOptions& choice = {});
  // `held_out` receives the training rows' target statistics, to be passed to apply with them.
  static Preprocessing fit(const Table& train, const PreprocessingOptions& choice,
                           const TrainingTargets& targets, std::vector<float>& held_out);
  static Preprocessing from_json(const Json& json);
  Json json() const;

  // Returns false if it was read from damaged JSON.
  bool is_consistent() const;
  std::span<const Feature> table_features() const;
  bool has_calendar() const { return !features.empty() && features.back().is_calendar; }
  // Returns the number of floats in a row, which includes the indices.
  int inputs() const;
  InputLayout layout() const;
  size_t statistics_inputs() const { return statistics == nullptr ? 0 : statistics->inputs(); }
  // Returns the columns that it reads, as a table without rows.
  Table columns() const;
  // Returns the inputs as [row][input]. Columns are matched by name. If `held_out` is not empty, it
  // takes the place of the statistics' tables, which have seen the training rows' targets.
  std::vector<float> apply(const Table& table, std::span<const float> held_out = {}) const;
  // This overload frees the table as it writes the inputs.
  std::vector<float> apply(Table&& table, std::span<const float> held_out = {}) const;
  // Returns a sentence for each column with cells unlike those of the training rows.
  Names input_warnings(const Table& table) const;
  // Levels and statistics are interned, so neither this nor a copy takes longer for large ones.
  bool operator==(const Preprocessing&) const = default;
};

}  // namespace lockstep::engine
