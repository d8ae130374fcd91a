// Trains the best trials again, on every fold and with several seeds.
#pragma once

#include <deque>

#include "engine/evaluation/predictions.hpp"
#include "results/store/reader.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep {

// A trial under one seed. Seed 0 is the one that it had in the search.
struct Contender {
  Trial trial;
  int seed = 0;
  // For each fold; null and empty where it has no model.
  std::vector<std::shared_ptr<const Model>> models;
  std::vector<Predictions> held_out;
  std::vector<std::shared_ptr<const Model>> refits;  // which have seen the latest events too

  bool is_whole() const { return std::ranges::count(models, nullptr) == 0; }
};

class Finalists final : kernels::StopSignal {
 public:
  // `held_out` has each fold's validation events. `deadline` is on the context's clock, and leaves
  // time for the final model to predict `closing_rows` and be stored.
  Finalists(const RunContext& context, const FinalSettings& settings,
            std::span<const Sample> held_out, double deadline, size_t closing_rows);

  struct Field {
    std::vector<Contender> whole;
    // The best trial as the search left it, if the time gave it no model for every fold.
    std::optional<Contender> reserve;
  };

  // Once. Every finalist has its first seed before any has a second.
  Field train(const StudyReader& reader, RunProgress progress);
  // Then, for a split by time: trains those that have a weight on Events::refit_folds, the heaviest
  // first, as far as the time goes. Returns the number of models.
  size_t refit(std::span<Contender> contenders, std::span<const double> weights);

 private:
  bool raised() const override;
  double seconds_left() const;
  Contender borrow(const StudyReader& reader, const Trial& trial) const;
  double forecast(std::span<const Contender> wave) const;
  std::vector<Contender> next_wave();
  void train_wave(std::span<Contender> wave);
  void predict(std::span<Contender> contenders);

  const RunContext& context_;
  FinalSettings settings_;
  std::span<const Sample> held_out_;
  double deadline_;
  double kept_for_refits_;  // seconds
  size_t closing_rows_;
  std::deque<Contender> waiting_;
  size_t models_ = 0;
  double slowness_ = 1;          // the last wave's time over its forecast
  double seconds_per_row_ = 0;   // for one model to predict
  double seconds_to_store_ = 0;  // likewise
};

}  // namespace lockstep
