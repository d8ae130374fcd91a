// This file turns the target columns into a task, its classes, and each event's target.
#pragma once

#include "studies/dataset/column_roles.hpp"

namespace lockstep::studies {

// Returns the name in lower case and without blanks.
std::string plain_spelling(std::string_view name);

// Returns the task if the study file decides it without a look at the events.
std::optional<engine::Task> declared_task(const DataSpec& spec);

// Returns the class whose name is usual for a signal, such as "signal" or, among two, "1".
std::optional<int> usual_signal(const engine::Target& target);

// `key` needs to know which class is the signal. This gives several classes their usual one, and
// throws InputError if there is none and the study names none.
void require_signal(const Node& key, const DataSpec& spec, engine::Target& target);

// Returns the usual signal, or else the class of less weight, or else the second.
int default_signal(const engine::Target& target, const engine::Sample& sample,
                   engine::Edition edition);

struct LabelledRows {
  engine::Task task;
  std::vector<bool> has_target;
};

// Only the rows that `is_used` marks decide the task. `hint` is the task of a column of numbers, if
// the study file does not give one.
LabelledRows find_labelled_rows(std::span<const Column> columns, std::span<const Column> features,
                                const std::vector<bool>& is_used, const DataSpec& spec,
                                std::optional<engine::Task> hint, const Warn& warn);

// Gives a column of classes the spellings that name them, and returns the labels' own type. Whole
// numbers and Booleans have one spelling each, and all others keep theirs.
io::ColumnSchema spell_labels(Column& column, std::span<const io::RowSource> sources,
                              const ColumnRoles& roles, const DataSpec& spec);

// Returns the type that predicted classes take, given a study's target columns and types.
Column::TextKind kind_of_labels(engine::Edition edition, const Names& targets,
                                const io::Schema& types);

struct Labels {
  engine::Target target;
  std::vector<double> values;  // The layout is that of Sample::targets.
};

// Every row must have its target. The columns lose their values.
Labels read_labels(std::span<Column> columns, engine::Task task, const io::RowOrigins& origins,
                   const DataSpec& spec, const Warn& warn);

}  // namespace lockstep::studies
