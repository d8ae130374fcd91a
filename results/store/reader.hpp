// A StudyReader answers queries about one stored study.
#pragma once

#include "engine/model.hpp"
#include "results/model_diagnostics.hpp"
#include "results/store/database/sqlite.hpp"
#include "results/store/trial_table.hpp"

namespace lockstep::results {

// Returns the names in the order of the studies' latest runs, oldest first.
Names study_names(sqlite::Connection& db);

struct TrialFilter {
  std::optional<TrialState> state;
  // It keeps this many complete trials, best first. Ties go to the earliest.
  std::optional<int64_t> top;
};

class StudyReader {
 public:
  // Reads the study that ran last unless `name` is given, and its default result unless `result`
  // is. Throws InputError if there is no such study or result.
  StudyReader(sqlite::Connection& db, const std::optional<std::string>& name,
              std::optional<int64_t> result = {});
  // Returns a reader of the same study with another of its results.
  StudyReader with_result(int64_t number) const { return {db_, study_.name, number}; }

  int64_t id() const { return id_; }
  const StudyRecord& study() const { return study_; }
  StudySummary summary() const;
  // Returns a summary of only the runs and the counts of trials.
  StudySummary progress() const;
  // Call this before slow work such as printing, so that no writer waits. Later queries may see
  // newer trials.
  void end_snapshot() const { db_.end_snapshot(); }

  std::vector<Trial> trials(const TrialFilter& filter = {}) const;
  // These two go through all trials in order, and are far faster than trials().
  TrialTable table() const;
  void for_each_trial(const std::function<void(const StoredTrial&)>& visit) const;
  // Returns the trials that this one descends from, the earliest first.
  std::vector<Trial> ancestors(const Trial& trial) const;
  // Returns the Trainer::description() of the run that trained this trial.
  std::string device_of(int64_t trial) const;
  std::vector<engine::Curve> curves(int64_t trial) const;
  bool has_model(int64_t trial) const;
  std::vector<StoredResult> results() const;
  // Returns the number of the result with the largest budget. That is the best trial if a search
  // without a `final` section has outgrown all ensembles, or has found a better minimum than any
  // final fit began in.
  int64_t default_result() const;
  // Returns the final model's diagnostics, once a run has ended with that model.
  std::optional<ModelDiagnostics> model_diagnostics() const;
  // Returns none without cross-validation.
  std::vector<RowFold> row_folds() const;

  // These throw InputError where there is none.
  Trial trial(int64_t number) const;
  Trial best() const;
  std::unique_ptr<engine::Model> model(int64_t trial) const;
  // Returns the chosen result's model, or else the best trial's.
  std::unique_ptr<engine::Model> final_model() const;

 private:
  std::vector<Trial> front() const;
  StoredResult chosen_result() const;

  sqlite::Connection& db_;
  int64_t id_ = 0;
  StudyRecord study_;
  std::optional<int64_t> result_;
};

// Returns a list with an object for each of the study's results.
Json results_json(const StudyReader& reader);

}  // namespace lockstep::results
