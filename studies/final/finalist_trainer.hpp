// The FinalistTrainer trains the best trials again, on every fold and with several seeds.
#pragma once

#include <deque>

#include "engine/evaluation/predictions.hpp"
#include "results/store/reader.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep::studies {

// A Finalist is a trial under one seed. Seed 0 is the one that it had in the search.
struct Finalist {
  Finalist(results::Trial of_trial, int of_seed, size_t folds)
      : trial(std::move(of_trial)), seed(of_seed), models(folds), held_out(folds) {}

  results::Trial trial;
  int seed = 0;
  // These two have an entry for each fold, which is null or empty until that fold is trained.
  std::vector<std::shared_ptr<const engine::Model>> models;
  std::vector<engine::Predictions> held_out;
  std::vector<std::shared_ptr<const engine::Model>>
      refits;  // These have seen the latest events too.

  bool is_complete() const { return std::ranges::count(models, nullptr) == 0; }
};

class FinalistTrainer final : kernels::StopSignal {
 public:
  // `held_out` has each fold's validation events. `deadline` is on the context's clock. Training
  // stops early enough for the final model to predict `rows_to_score` and be stored by then.
  FinalistTrainer(const RunContext& context, const FinalSettings& settings,
                  std::span<const engine::Sample> held_out, double deadline, size_t rows_to_score);

  struct Result {
    std::vector<Finalist> complete;
    // This is the best trial as the search left it, if there was no time to train all its folds.
    std::optional<Finalist> partial;
  };

  // Call this once. Every trial gets its first seed before any gets a second.
  Result train(const results::StudyReader& reader, std::span<const results::Trial> trials,
               RunProgress progress);
  // Returns how many models the ensemble can have, and still be tested and stored at most
  // `overrun` seconds late.
  size_t affordable_models(double overrun) const;
  // Under a split by time, this follows train(). It trains the finalists that have a weight on
  // Events::refit_folds, heaviest first, while time remains. Returns the number of models.
  size_t refit(std::span<Finalist> finalists, std::span<const double> weights);

 private:
  bool raised() const override;
  bool discards_unfinished() const override { return true; }
  double seconds_left() const;
  double closing_seconds_per_model() const;
  Finalist load_finalist(const results::StudyReader& reader, const results::Trial& trial) const;
  double forecast(std::span<const Finalist> wave) const;
  std::vector<Finalist> next_wave();
  void train_wave(std::span<Finalist> wave);
  void predict(std::span<Finalist> finalists);

  const RunContext& context_;
  FinalSettings settings_;
  std::span<const engine::Sample> held_out_;
  double deadline_;
  double refit_seconds_;
  size_t closing_rows_;
  std::deque<Finalist> waiting_;
  size_t models_ = 0;
  double forecast_ratio_ = 1;   // This is the last wave's time divided by its forecast.
  double seconds_per_row_ = 0;  // These two are the times for one model.
  double seconds_to_store_ = 0;
};

}  // namespace lockstep::studies
