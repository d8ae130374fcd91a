#include "engine/calibration/thresholds.hpp"

#include <numeric>

#include "engine/evaluation/scorer.hpp"
#include "engine/evaluation/selection.hpp"

namespace lockstep::engine {
namespace {

// A metric gains so much when an event of unit weight is taken for signal.
struct Gains {
  double signal, background;

  // If the probabilities are calibrated, no cut is better than this one.
  double break_even() const { return -background / (signal - background); }
};

// The cut with the best F1 also maximises a sum over the events (Lipton et al., 2014).
Gains gains_of(const std::string& metric, const Selection& events, std::span<const size_t> order) {
  const std::vector<double> sums = events.labels.class_weights(2);
  const double signal = sums[events.target.signal];
  const double background = sums[1 - events.target.signal];
  if (metric == "accuracy" || !(std::min(signal, background) > 0)) return {1, -1};
  if (metric == "balanced_accuracy") return {1 / signal, -1 / background};
  double best = 0;
  double found = 0;
  double kept = 0;
  for (const size_t e : order) {
    kept += events.labels.weights[e];
    if (events.is_signal(e)) found += events.labels.weights[e];
    best = std::clamp(2 * found / (signal + kept), best, 1.0);
  }
  return {2 - best, -best};
}

// The events' best cut follows their luck. It replaces the one for calibrated probabilities only if
// it gains two standard errors.
double threshold_for(const std::string& metric, const Selection& events) {
  constexpr double kMinErrors = 2;
  const std::vector<size_t> order = events.order();
  const Gains gains = gains_of(metric, events, order);
  struct Cut {
    size_t kept = 0;
    double gain = 0, variance = 0;
  };
  Cut now;
  Cut best;
  Cut calibrated;
  for (const size_t e : order) {
    const double gain =
        events.labels.weights[e] * (events.is_signal(e) ? gains.signal : gains.background);
    now = {now.kept + 1, now.gain + gain, now.variance + gain * gain};
    const double probability = events.probability(e);
    if (now.kept < order.size() && events.probability(order[now.kept]) == probability) continue;
    if (now.gain > best.gain) best = now;
    if (probability >= gains.break_even()) calibrated = now;
  }
  const double error = std::sqrt(std::abs(best.variance - calibrated.variance));
  return best.gain - calibrated.gain > kMinErrors * error ? events.cut_after(order, best.kept)
                                                          : gains.break_even();
}

// Each probability is divided by a power of its class's weight (Menon et al., 2021). For calibrated
// ones, 0 is best for accuracy and 1 for balanced accuracy.
Decision factors_for(const Target& target, const std::string& metric, const Sample& labels,
                     const Predictions& predictions) {
  const std::vector<double> sums = labels.class_weights(target.classes.size());
  const double heaviest = std::ranges::max(sums);
  std::vector<double> powers{0};
  if (metric == "balanced_accuracy") powers = {1, 0.75, 0.5};
  if (metric == "f1") powers = {0.25, 0, 0.5, 0.75};
  Decision best;
  double best_score = NAN;
  for (const double power : powers) {
    Decision decision;
    for (const double sum : sums) {
      decision.factors.push_back(sum > 0 ? std::pow(heaviest / sum, power) : 1);
    }
    const double score =
        powers.size() == 1 ? 0 : Scorer(target, labels, predictions, decision).score(metric);
    if (score <= best_score) continue;
    best = std::move(decision);
    best_score = score;
  }
  return best;
}

bool measures_classes(std::string_view metric) {
  return metric == "accuracy" || metric == "balanced_accuracy" || metric == "f1";
}

}  // namespace

bool has_threshold(std::string_view metric) {
  return measures_classes(metric) || metric == "signal_efficiency" ||
         metric == "background_rejection" || metric == "significance" || metric == "ams";
}

Decision choose_decision(const Target& target, const std::string& metric, const Sample& labels,
                         const Predictions& predictions, const Metrics& metrics) {
  if (measures_classes(metric) && !target.is_binary()) {
    return factors_for(target, metric, labels, predictions);
  }
  if (metric == "significance" || metric == "ams") {
    const double cut = value_of(metrics, metric + "_cut");
    return std::isnan(cut) ? Decision() : Decision{cut};
  }
  const Selection events = Selection::of(target, labels, predictions);
  if (measures_classes(metric)) return {threshold_for(metric, events)};
  return {metric == "signal_efficiency"
              ? events.cut_keeping(target.cuts.background_efficiency, false)
              : events.cut_keeping(target.cuts.signal_efficiency, true)};
}

}  // namespace lockstep::engine
