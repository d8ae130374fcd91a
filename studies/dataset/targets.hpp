// From target columns to a task, its classes, and each event's target.
#pragma once

#include "io/columns/rows.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep {

// The task that the study file settles without a look at the events.
std::optional<Task> declared_task(const DataSpec& spec);

// Of two classes, the one with a name that signals usually have, such as "signal" or "1".
std::optional<int> usual_signal(const Target& target);

// Of two classes: that one, or else the one of less weight, or else the second.
int default_signal(const Target& target, const Sample& sample, Edition edition);

struct Labels {
  Target target;
  std::vector<double> values;  // as Sample::targets
};

// `hint` settles the task of a column of numbers, if the study file does not. The columns lose
// their values.
Labels read_labels(std::span<Column> columns, const RowOrigins& origins, const DataSpec& spec,
                   std::optional<Task> hint, const Warn& warn);

}  // namespace lockstep
