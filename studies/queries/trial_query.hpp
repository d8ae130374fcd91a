// Filtering, sorting and grouping a study's trials.
#pragma once

#include "results/store/trial_table.hpp"

namespace lockstep {

// Each text is a column of the TrialTable, or an expression over them.
struct TrialQuery {
  std::optional<TrialState> state;
  Names conditions;
  bool pareto = false;  // of the complete trials that meet those
  Names groups;
  Names sort;  // each may end in :asc or :desc; with groups, they are of the groups' columns
  // The first so many. Without an order or groups, the best; and without a filter, complete.
  std::optional<int64_t> top;
};

// These throw InputError for a text that cannot be worked out, and name the flag that gives it.

// Rows of the table, in their order. Not for a query with groups.
std::vector<size_t> select_trials(const StudyRecord& study, const TrialTable& trials,
                                  const TrialQuery& query);
// A row for each group: its values; its numbers of trials and of complete ones; the best, median,
// mean and standard deviation of the complete ones' scores; and the best trial.
Table group_trials(const StudyRecord& study, const TrialTable& trials, const TrialQuery& query);
Table chosen_columns(const Table& trials, const Names& texts, std::span<const size_t> rows);

// What a list of trials shows unless it is told: the objectives, what was searched, the keys of
// `sort`, and any reasons for failures among these rows.
Names usual_columns(const StudyRecord& study, const TrialTable& trials,
                    std::span<const size_t> rows, const Names& sort = {});

}  // namespace lockstep
