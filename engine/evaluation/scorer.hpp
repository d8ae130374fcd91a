// A Scorer scores predictions on the host, with the kernels' own metrics.
#pragma once

#include <functional>
#include <optional>

#include "engine/evaluation/selection.hpp"
#include "kernels/common/metrics/metrics.hpp"

namespace lockstep::engine {

class Scorer {
 public:
  // A Measure gives one metric, with each event's weight times its factor. It is thread-safe.
  using Measure = std::function<double(std::span<const float> factors)>;

  // The predictions must outlive it.
  Scorer(const Target& target, const Sample& sample, const Predictions& predictions,
         const Decision& decision = {});

  // From now on, `significance` and `ams` are those at the cuts that these other events chose.
  void take_cuts_from(const Metrics& validation);

  Metrics score() const;
  // Returns only the significances and their cuts.
  Metrics significances() const;
  // This skips the work that only other metrics need.
  double score(std::string_view metric) const { return measure(metric)({}); }
  // It sorts the events once, however often it is called. The scorer must outlive it.
  Measure measure(std::string_view metric) const;

 private:
  struct Cuts {
    double significance, ams;  // Both are probabilities of signal.
  };
  using Order = std::vector<kernels::RankedEvent>;

  Order order_by(int output, std::span<const double> probabilities) const;
  std::vector<Order> orders_of(int first, int max_count) const;
  void score_cuts(const kernels::EventView& events, const Order& order,
                  kernels::Scores& scores) const;
  void score_pointwise(const kernels::EventView& events, kernels::Scores& scores) const;
  double f1_of(std::span<const float> weights) const;

  Target target_;
  Decision decision_;
  const Predictions& predictions_;
  EncodedSample labels_;
  std::vector<float> outputs_;  // They are logits or standardised targets, and a softmax has none.
  std::vector<kernels::EventScore> event_scores_;  // A classifier has one for each event.
  std::optional<Cuts> cuts_;
  // With several backgrounds, these two measure the cuts.
  std::unique_ptr<const Selection> selection_;
  std::unique_ptr<Scorer> selection_scorer_;
};

}  // namespace lockstep::engine
