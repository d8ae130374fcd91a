// The rows of a study's data files, before they are split.
#pragma once

#include "studies/dataset/split.hpp"

namespace lockstep {

struct Pool {
  Target target;
  Names target_columns;  // in the files; several may mark one class each
  Sample all;
  RowKeys dealt;
  std::vector<uint64_t> test_keys;  // as RowKeys::keys, of test files that have that column
  bool has_own_split = false;       // if so, the rows that are dealt are all for training
  size_t file_columns = 0;          // of the first file, used or not
  // The files' rows of weight 0, which are not among the others: their places, and their features.
  std::vector<size_t> weightless;
  Table weightless_features;
  Names remarks;  // the warnings that reading gave
};

// `hint` is the task that the objective implies, if it does.
Pool read_pool(DataSpec spec, std::optional<Task> hint, const Warn& warn);
// Of events that no file holds.
Pool pool_of(Table features);

}  // namespace lockstep
