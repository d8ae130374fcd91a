// A RawDataset holds the rows of a study's data files, before they are split.
#pragma once

#include "studies/dataset/split.hpp"

namespace lockstep::studies {

struct RawDataset {
  engine::Target target;
  Names target_columns;        // Several columns may mark one class each.
  engine::Sample all;          // The signal's parameters are its last spectators.
  std::vector<double> scales;  // Each file has this, once its sample is normalised.
  io::Schema types;  // It has a classification's target, and each column that is no plain number.
  std::optional<std::string> ordering_date;  // The rows are in its order, and so are split by it.
  SplitKeys split_keys;
  std::vector<uint64_t> test_keys;  // These are SplitKeys::keys for the test files.
  bool has_own_split = false;       // If set, the file's training rows are not split again.
  size_t file_columns = 0;          // The first file has so many, used or not.
  bool has_decimal_comma = false;   // This too is of the first file.
  // Rows of weight 0 or without a target are not in `all`. These are their indices in the files,
  // and their features.
  std::vector<size_t> left_out;
  Table left_out_features;
  Names warnings;  // Reading the files gave these.
};

// `hint` is the task that the objective implies, if it does.
RawDataset read_raw_dataset(DataSpec spec, std::optional<engine::Task> hint, const Warn& warn);
// Wraps events that no file holds, such as toys.
RawDataset raw_dataset_of(Table features);

}  // namespace lockstep::studies
