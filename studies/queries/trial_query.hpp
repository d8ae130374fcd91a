// This file filters, sorts and groups a study's trials.
#pragma once

#include "results/store/trial_table.hpp"

namespace lockstep::studies {

// Each text is a column of the TrialTable, or an expression over them.
struct TrialQuery {
  std::optional<results::TrialState> state;
  Names conditions;
  bool pareto = false;  // If set, only the Pareto front of the matching trials stays.
  Names groups;
  Names sort;  // Each may end in :asc or :desc. With groups, they name the groups' columns.
  // This limits the rows. Without `sort` it takes the best, and without a filter complete trials.
  std::optional<int64_t> top;
};

// These throw InputError for a text that cannot be evaluated, and name the flag that gives it.

// Returns the matching rows of the table, in the query's order. The query must have no groups.
std::vector<size_t> select_trials(const results::StudyRecord& study,
                                  const results::TrialTable& trials, const TrialQuery& query);
// Returns a row for each group: its values; its numbers of trials and of complete ones; the best,
// median, mean and standard deviation of the complete ones' scores; and the best trial.
Table group_trials(const results::StudyRecord& study, const results::TrialTable& trials,
                   const TrialQuery& query);
Table chosen_columns(const Table& trials, const Names& texts, std::span<const size_t> rows);

// Returns the columns that a list of trials shows by default: the objectives, what was searched,
// the keys of `sort`, and the reason if any of these rows failed.
Names default_columns(const results::StudyRecord& study, const results::TrialTable& trials,
                      std::span<const size_t> rows, const Names& sort = {});

}  // namespace lockstep::studies
