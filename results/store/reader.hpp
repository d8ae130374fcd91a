// Queries on stored studies.
#pragma once

#include "engine/model.hpp"
#include "results/model_diagnostics.hpp"
#include "results/store/database/sqlite.hpp"
#include "results/store/trial_table.hpp"

namespace lockstep {

// In the order of their latest runs, oldest first.
Names study_names(sqlite::Connection& db);

struct TrialFilter {
  std::optional<TrialState> state;
  std::optional<int64_t> top;  // that many complete trials, best first; of equals, the earliest
};

class StudyReader {
 public:
  // Without a name, the study that ran last, and without a number, its default result. Throws
  // InputError if there is no such study or result.
  StudyReader(sqlite::Connection& db, const std::optional<std::string>& name,
              std::optional<int64_t> result = {});
  // The same study, with another of its results.
  StudyReader with_result(int64_t number) const { return {db_, study_.name, number}; }

  int64_t id() const { return id_; }
  const StudyRecord& study() const { return study_; }
  StudySummary summary() const;
  // Only its runs and the counts of its trials.
  StudySummary progress() const;
  // Before anything slow, such as printing, so that no writer waits. Later calls may see newer
  // trials.
  void end_snapshot() const { db_.end_snapshot(); }

  std::vector<Trial> trials(const TrialFilter& filter = {}) const;
  // These two are of all trials, in order, and far faster than trials().
  TrialTable table() const;
  void for_each_trial(const std::function<void(const StoredTrial&)>& visit) const;
  // The trials that it comes from, the earliest first.
  std::vector<Trial> ancestors(const Trial& trial) const;
  // As Trainer::description gave it.
  std::string device_of(int64_t trial) const;
  std::vector<Curve> curves(int64_t trial) const;
  bool has_model(int64_t trial) const;
  std::vector<StoredResult> results() const;
  // The one with the largest budget. That is the best trial if a search without a `final` section
  // has outgrown all ensembles, or if it has found a better minimum than any production began in.
  int64_t default_result() const;
  // Of the final model, once a run has ended with it.
  std::optional<Appraisal> appraisal() const;
  // Empty without cross-validation.
  std::vector<RowFold> row_folds() const;

  // These throw InputError where there is none.
  Trial trial(int64_t number) const;
  Trial best() const;
  std::unique_ptr<Model> model(int64_t trial) const;
  // The chosen result's, or else the best trial's.
  std::unique_ptr<Model> final_model() const;

 private:
  std::vector<Trial> front() const;
  StoredResult chosen_result() const;

  sqlite::Connection& db_;
  int64_t id_ = 0;
  StudyRecord study_;
  std::optional<int64_t> result_;
};

// A list with an object for each of the study's results.
Json results_json(const StudyReader& reader);

}  // namespace lockstep
