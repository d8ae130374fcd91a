// A StudyWriter records one run of a study. Each call is one transaction, so a run that is killed
// at any moment leaves whole waves. The caller holds the StudyLock.
#pragma once

#include "results/store/reader.hpp"

namespace lockstep::results {

struct FinishedTrial {
  Trial trial;
  std::vector<engine::Curve> curves;
  sqlite::Blob model;  // It is empty unless the trial is among the best.
};

struct TrialModel {
  int64_t trial = 0;
  sqlite::Blob model;
};

class StudyWriter {
 public:
  // Creates or resumes the study, and deletes the trials that a killed run left running.
  StudyWriter(sqlite::Connection& db, const StudyRecord& study, const std::string& device,
              std::span<const RowFold> row_folds = {});

  void mark_running(std::span<const Trial> trials);
  // Replaces the running trials with those that finished, and drops the models of all trials that
  // are not in `kept_models`. `seconds` is the run's time so far.
  void commit_wave(std::span<const FinishedTrial> finished, std::span<const int64_t> kept_models,
                   double seconds);
  // Does the same, and also replaces any stored trials of this generation or a later one.
  void commit_generation(std::span<const FinishedTrial> finished,
                         std::span<const int64_t> kept_models, double seconds);
  // These trials have ended, and have no stored model.
  void store_models(std::span<const TrialModel> models);
  void replace_model(int64_t trial, const sqlite::Blob& model);
  void store_test(int64_t trial, const engine::Metrics& metrics);
  // These two add a result beside the earlier ones, and return its number.
  int64_t store_final_evaluation(const FinalEvaluation& final_evaluation,
                                 const sqlite::Blob& model);
  int64_t store_final_fit(const FinalFit& final_fit, const sqlite::Blob& model);
  void store_model_diagnostics(int64_t result, const ModelDiagnostics& model_diagnostics);
  void end(std::string_view stop_reason, double search_seconds, double later_seconds);

 private:
  void insert(sqlite::Statement& statement, const Trial& trial, std::string_view config,
              std::string_view metrics) const;
  void add(std::span<const FinishedTrial> finished, std::span<const int64_t> kept_models,
           double seconds);
  void add_model(int64_t trial, const sqlite::Blob& model);
  int64_t add_result(std::string_view kind, const Json& report, const sqlite::Blob& model);
  void delete_running();

  sqlite::Connection& db_;
  int64_t study_id_ = 0;
  int64_t run_id_ = 0;
};

}  // namespace lockstep::results
