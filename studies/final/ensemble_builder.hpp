// After a search, the EnsembleBuilder trains the finalists, averages them and scores the result.
#pragma once

#include <future>

#include "engine/models/ensemble.hpp"
#include "results/store/writer.hpp"
#include "studies/diagnostics/model_evaluator.hpp"
#include "studies/final/ensemble_pool.hpp"
#include "studies/final/finalist_trainer.hpp"
#include "studies/final/test_scores.hpp"

namespace lockstep::studies {

class EnsembleBuilder {
 public:
  // It copies the events that it needs before the trainer takes them. `study`, `evaluator` and
  // `device` must outlive it.
  EnsembleBuilder(const Study& study, const FinalSettings& settings, ModelEvaluator& evaluator,
                  kernels::Device& device);

  // Returns null if the finalists are the best trials.
  EnsemblePool* pool() { return pool_ ? &*pool_ : nullptr; }

  // Call this once the trainer exists. The host's idle threads then score the baseline while a GPU
  // searches.
  void begin_search();

  // Stores the ensemble, unless one with these trials and settings is stored. Returns the number of
  // that result, or nothing after an interrupt.
  std::optional<int64_t> build(const RunContext& context, const RunProgress& progress,
                               const results::StudyReader& reader, results::StudyWriter& writer);
  // Returns the ensemble that build() has stored, or null.
  std::shared_ptr<const engine::Model> built() const { return built_; }

 private:
  struct ScoredBaseline {
    Baseline baseline;
    Finalist finalist;
    results::ModelScores scores;
    double seconds;  // Scoring it took so long.
  };

  ScoredBaseline score_baseline();
  std::vector<results::Trial> finalist_trials(const results::StudyReader& reader) const;
  double deadline(const RunProgress& progress) const;
  double oriented_score_of(std::span<const engine::Predictions> held_out) const;
  bool beats_all(const Finalist& partial, std::span<const Finalist> finalists) const;
  size_t choose_single(std::span<const Finalist> finalists,
                       results::FinalEvaluation& evaluation) const;
  std::vector<double> choose_weights(std::span<const Finalist> finalists, size_t single) const;
  std::vector<double> weights_with_linear(std::span<const Finalist> finalists, size_t single) const;
  std::vector<engine::Predictions> mean_held_out(std::span<const Finalist> finalists,
                                                 std::span<const double> weights) const;
  engine::Ensemble assemble(std::span<const Finalist> finalists, std::span<const double> weights,
                            results::FinalEvaluation& evaluation) const;
  void test(const engine::Ensemble& ensemble, const Finalist& single,
            results::FinalEvaluation& evaluation) const;

  const Study& study_;
  const engine::Target& target_;
  FinalSettings settings_;
  bool has_choice_ = settings_.finalists > 1 || settings_.seeds > 1;
  ModelEvaluator& evaluator_;
  kernels::Device& device_;
  HeldOutEvents selection_events_;
  std::span<const engine::Sample> held_out_ = selection_events_.folds;
  std::optional<EnsemblePool> pool_;
  std::shared_ptr<const engine::Ensemble> built_;
  std::launch side_work_ = std::launch::deferred;  // It says whether other threads may score.
  std::future<Baseline> baseline_;                 // The baseline is fitted during the search.
  std::future<ScoredBaseline> scored_baseline_;
};

}  // namespace lockstep::studies
