// An Independence makes the background's scores independent of one column, such as a mass.
//
// An event's logit of signal becomes its quantile among the background at the same mass, and that
// quantile a logit again. Events of one mass keep their order, so no other map loses less.
#pragma once

#include "engine/calibration/conditional_quantiles.hpp"
#include "engine/evaluation/selection.hpp"

namespace lockstep::engine {

struct Independence {
  static constexpr double kMinProbability = 1e-300;

  // These are the background's logits.
  struct Background {
    ConditionalQuantiles given;  // The column is the condition.
    ConditionalQuantiles::Row if_missing;

    static Background from_json(const Json& json);
    Json json() const;
    // The condition is NaN where the column is missing.
    ConditionalQuantiles::Row at(double condition) const;
  };

  std::string column;
  Background of_fold;  // It holds for the networks of one fold.
  // It holds for the mean that predicts new events, if that has other networks than one fold's.
  std::optional<Background> of_mean;
  ConditionalQuantiles::Row logits;  // Each level gets this one. Past the ends, the slope is 1.

  // The events must have the column of Target::independent_of among their spectators.
  static Independence fit(const Selection& events);
  // A mean over the folds scatters less than one fold's networks do, and no validation event is new
  // to all of it. So this shifts each quantile by the difference that training events show. Their
  // predictions by each fold's networks are `by_fold`, and by the mean `mean`.
  void fit_mean(const Target& target, const Sample& events, std::span<const Predictions> by_fold,
                const Predictions& mean);
  static Independence from_json(const Json& json, const Target& target);
  Json json() const;

  const Background& of_new_events() const { return of_mean ? *of_mean : of_fold; }
  // The table has the column. A row is new if its fold is negative, or if there are no folds. The
  // backgrounds' probabilities keep their ratios.
  void apply(const Target& target, const Table& table, Predictions& predictions,
             std::span<const int> folds = {}) const;

 private:
  double map(double logit, const ConditionalQuantiles::Row& background) const;
};

}  // namespace lockstep::engine
