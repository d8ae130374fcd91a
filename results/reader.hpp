// Queries on stored studies.
#pragma once

#include "engine/model.hpp"
#include "results/appraisal.hpp"
#include "results/sqlite.hpp"
#include "results/trial_table.hpp"

namespace lockstep {

// In the order of their latest runs, oldest first.
Names study_names(sqlite::Connection& db);

struct TrialFilter {
  std::optional<TrialState> state;
  std::optional<int64_t> top;  // that many complete trials, best first; of equals, the earliest
};

class StudyReader {
 public:
  // Without a name, the study that ran last. Throws InputError if there is no such study.
  StudyReader(sqlite::Connection& db, const std::optional<std::string>& name);

  int64_t id() const { return id_; }
  const StudyRecord& study() const { return study_; }
  StudySummary summary() const;

  std::vector<Trial> trials(const TrialFilter& filter = {}) const;
  // These two are of all trials, in order, and far faster than trials().
  TrialTable table() const;
  void for_each_trial(const std::function<void(const StoredTrial&)>& visit) const;
  // The trials that it comes from, the earliest first.
  std::vector<Trial> ancestors(const Trial& trial) const;
  // As Engine::description gave it.
  std::string device_of(int64_t trial) const;
  std::vector<Curve> curves(int64_t trial) const;
  bool has_model(int64_t trial) const;
  // It lapses once the study has gone on without a `final` section.
  std::optional<Conclusion> conclusion() const;
  // It lapses once another trial is the best.
  std::optional<Production> production() const;
  // As the last run that ended left it.
  std::optional<Appraisal> appraisal() const;
  // Empty without cross-validation.
  std::vector<RowFold> row_folds() const;

  // These throw InputError where there is none.
  Trial trial(int64_t number) const;
  Trial best() const;
  std::unique_ptr<Model> model(int64_t trial) const;
  // The conclusion's or the production's, or else the best trial's.
  std::unique_ptr<Model> final_model() const;

 private:
  std::vector<Trial> front() const;

  sqlite::Connection& db_;
  int64_t id_ = 0;
  StudyRecord study_;
};

}  // namespace lockstep
