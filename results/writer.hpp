// Records one run of a study. Each call is one transaction, so a run that is killed at any moment
// leaves whole waves. The caller holds the StudyLock.
#pragma once

#include <unordered_map>

#include "results/reader.hpp"

namespace lockstep {

struct FinishedTrial {
  Trial trial;
  std::vector<Curve> curves;
  sqlite::Blob model;  // empty if it is not among the best
};

class StudyWriter {
 public:
  // Creates the study or takes it up again, and forgets the trials that a killed run left running.
  StudyWriter(sqlite::Connection& db, const StudyRecord& study, const std::string& device);

  void mark_running(std::span<const Trial> trials);
  // Replaces the running trials with those of them that finished. `seconds` is the run's time so
  // far.
  void commit_wave(std::span<const FinishedTrial> finished, int64_t models_to_keep, double seconds);
  void store_test(int64_t trial, const Metrics& metrics);
  void end(std::string_view ending, double seconds);

 private:
  void insert(sqlite::Statement& statement, const Trial& trial) const;
  void forget_running();

  sqlite::Connection& db_;
  Direction direction_;
  int64_t study_id_ = 0;
  int64_t run_id_ = 0;
  std::unordered_map<int64_t, std::string> running_configs_;  // as JSON, by trial
};

}  // namespace lockstep
