// From target columns to a task, its classes, and each event's target.
#pragma once

#include "studies/file/data_section.hpp"
#include "studies/tables/rows.hpp"

namespace lockstep {

// The task that the study file settles without a look at the events.
std::optional<Task> declared_task(const DataSpec& spec);

struct Labels {
  Target target;
  std::vector<double> values;  // as Sample::targets
};

// `hint` settles the task of a column of numbers, if the study file does not. The columns lose
// their values.
Labels read_labels(std::span<Column> columns, const RowOrigins& origins, const DataSpec& spec,
                   std::optional<Task> hint, const Warn& warn);

}  // namespace lockstep
