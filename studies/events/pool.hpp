// The rows of a study's data files, before they are split.
#pragma once

#include "studies/events/split.hpp"

namespace lockstep {

struct Pool {
  Target target;
  Names target_columns;  // in the files; several may mark one class each
  Sample all;
  // The first rows are dealt. The others are given: validation events, and then test events.
  RowKeys dealt;
  size_t validation_end = 0;
  bool has_own_split = false;  // if so, the first rows are all for training
  size_t file_columns = 0;     // of the first file, used or not
};

// `hint` is the task that the objective implies, if it does.
Pool read_pool(DataSpec spec, std::optional<Task> hint, const Warn& warn);
// Of events that no file holds.
Pool pool_of(Table features);

}  // namespace lockstep
