#include "engine/evaluation/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "base/system/parallel.hpp"
#include "engine/evaluation/supervised_metrics.hpp"
#include "kernels/common/hmc/single_thread.hpp"
#include "kernels/cpu/thread_support.hpp"

namespace lockstep::engine {
namespace {

constexpr size_t kClassesInLine = 8;  // So many probabilities share a cache line.

// The metrics are written for a team, and this team is the calling thread.
struct HostTeam : kernels::SerialTeam {
  static int rank() { return 0; }
  static int size() { return 1; }
  static double exclusive_sum(double /*value*/) { return 0; }
  static double max(double value) { return value; }
};

double log_of(double probability) { return std::log(std::max(probability, 1e-300)); }

// Returns the outputs that a network would have had: logits, or scaled targets after the link.
std::vector<float> implied_outputs(const Encoding& encoding, const Predictions& predictions) {
  const Target& target = encoding.target;
  const std::vector<double>& values = predictions.values;
  std::vector<float> outputs(predictions.rows() * encoding.outputs());
  const std::vector<Scaling> scalings = encoding.output_scalings();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (target.task == Task::kRegression) {
      const double standard = scalings[i % predictions.width].apply(values[i]);
      outputs[i] = static_cast<float>(std::clamp(standard, -1e30, 1e30));
    } else {
      outputs[i] = static_cast<float>(log_of(values[2 * i + target.signal]) -
                                      log_of(values[2 * i + 1 - target.signal]));
    }
  }
  return outputs;
}

}  // namespace

Scorer::Scorer(const Target& target, const Sample& sample, const Predictions& predictions,
               const Decision& decision)
    : target_(target), decision_(decision), predictions_(predictions) {
  const Encoding encoding = Encoding::fit_targets(target, sample);
  labels_ = encoding.with_labels({}, sample);
  if (encoding.head() != kernels::Head::kSoftmax) outputs_ = implied_outputs(encoding, predictions);
  if (target.task == Task::kRegression) return;
  event_scores_.reserve(sample.size());
  for (size_t e = 0; e < sample.size(); ++e) {
    const auto label = static_cast<int>(labels_.targets[e]);
    const std::span<const double> row = predictions.row(e);
    const int predicted = decision.class_of(target, row);
    if (target.is_binary()) {
      event_scores_.push_back({kernels::score_binary_event(outputs_[e], label).loss,
                               predicted == target.signal ? 1 : 0});
    } else {
      event_scores_.push_back({static_cast<float>(-log_of(row[label])), predicted});
    }
  }
  if (!target.cuts.enabled || !target.has_backgrounds) return;
  selection_ = std::make_unique<Selection>(Selection::of(target, sample, predictions));
  selection_scorer_ =
      std::make_unique<Scorer>(selection_->target, selection_->labels, selection_->predictions);
}

void Scorer::take_cuts_from(const Metrics& validation) {
  cuts_ = {value_of(validation, name_of(kernels::kSignificanceCut)),
           value_of(validation, name_of(kernels::kAmsCut))};
  if (selection_scorer_) selection_scorer_->cuts_ = cuts_;
}

Metrics Scorer::score() const {
  const kernels::EventView events = labels_.view();
  kernels::Scores scores{};
  score_pointwise(events, scores);
  if (target_.task == Task::kClassification) {
    HostTeam team;
    const auto at_once = static_cast<int>(4 * kClassesInLine * host_threads());
    std::vector<Order> orders;
    int first = -at_once;
    const auto sorted_by = [&](int output) {
      if (output >= first + at_once) orders = orders_of(first = output, at_once);
      return orders[output - first].data();
    };
    score_sorted(team, events, sorted_by, scores);
    if (target_.is_binary() && !orders.empty()) score_cuts(events, orders.front(), scores);
  }
  if (const Scorer* two = selection_scorer_.get()) {
    two->score_cuts(two->labels_.view(), two->orders_of(0, 1).front(), scores);
  }
  Metrics metrics = name_scores(target_, scores);
  if (!decision_.empty()) metrics.push_back({kF1, f1_of(labels_.weights)});
  if (decision_.threshold) metrics.push_back({kThreshold, *decision_.threshold});
  return metrics;
}

Metrics Scorer::significances() const {
  if (selection_scorer_) return selection_scorer_->significances();
  kernels::Scores scores{};
  score_cuts(labels_.view(), orders_of(0, 1).front(), scores);
  Metrics metrics;
  for (int m = kernels::kSignificance; m < kernels::kMetricCount; ++m) {
    metrics.push_back({name_of(static_cast<kernels::Metric>(m)), scores.of[m]});
  }
  return metrics;
}

Scorer::Measure Scorer::measure(std::string_view metric) const {
  if (metric == kF1) {
    return [this](std::span<const float> factors) {
      std::vector<float> weights = labels_.weights;
      for (size_t e = 0; e < factors.size(); ++e) weights[e] *= factors[e];
      return f1_of(weights);
    };
  }
  const kernels::Metric wanted = metric_named(metric);
  if (selection_scorer_ && wanted >= kernels::kSignalEfficiency) {
    return selection_scorer_->measure(metric);
  }
  std::vector<Order> orders =
      orders_of(0, kernels::needs_ranking(wanted) ? labels_.sizes.output_count : 0);
  return [this, wanted, orders = std::move(orders)](std::span<const float> factors) {
    EncodedSample labels = labels_;
    for (size_t e = 0; e < factors.size(); ++e) labels.weights[e] *= factors[e];
    if (target_.task == Task::kClassification) labels.sum_class_weights();
    const kernels::EventView events = labels.view();
    kernels::Scores scores{};
    if (wanted >= kernels::kSignalEfficiency) {
      score_cuts(events, orders.front(), scores);
    } else if (kernels::needs_ranking(wanted)) {
      HostTeam team;
      score_sorted(
          team, events, [&](int output) { return orders[output].data(); }, scores);
    } else {
      score_pointwise(events, scores);
    }
    return scores.of[wanted];
  };
}

// Sorts by probabilities, which tie at 1 where logits differ: a test score is that of predictions.
// Of several classes, events below all of a class's own change no score, and so form one tie.
Scorer::Order Scorer::order_by(int output, std::span<const double> probabilities) const {
  const auto count = static_cast<int>(labels_.weights.size());
  double lowest = target_.is_binary() ? 0 : 1;
  for (int e = 0; e < count; ++e) {
    if (labels_.targets[e] == static_cast<float>(output)) {
      lowest = std::min(lowest, probabilities[e]);
    }
  }
  // The margin is for those that tie with it in float32.
  lowest = lowest > 1e-290 ? 0.999 * lowest : 0;
  Order order(count);
  int above = 0;
  for (int e = 0, below = count; e < count; ++e) {
    if (probabilities[e] < lowest) {
      order[--below] = kernels::RankedEvent::of(-HUGE_VALF, e);
    } else {
      order[above++] = kernels::RankedEvent::of(static_cast<float>(log_of(probabilities[e])), e);
    }
  }
  Order buffer(above);
  kernels::cpu::radix_sort(order.data(), buffer.data(), above);
  return order;
}

std::vector<Scorer::Order> Scorer::orders_of(int first, int max_count) const {
  constexpr size_t kWorkPerEvent = 256;  // It is in bytes, as in_parallel counts work.
  std::vector<Order> orders(std::min(max_count, labels_.sizes.output_count - first));
  const size_t count = labels_.weights.size();
  const size_t column = target_.is_binary() ? target_.signal : first;
  in_parallel((orders.size() + kClassesInLine - 1) / kClassesInLine,
              orders.size() * count * kWorkPerEvent, [&](size_t line) {
                const size_t begin = line * kClassesInLine;
                const size_t classes = std::min(kClassesInLine, orders.size() - begin);
                std::vector<double> probabilities(classes * count);
                for (size_t e = 0; e < count; ++e) {
                  for (size_t k = 0; k < classes; ++k) {
                    probabilities[k * count + e] =
                        predictions_.values[e * predictions_.width + column + begin + k];
                  }
                }
                for (size_t k = 0; k < classes; ++k) {
                  orders[begin + k] = order_by(first + static_cast<int>(begin + k),
                                               std::span(probabilities).subspan(k * count, count));
                }
              });
  return orders;
}

void Scorer::score_pointwise(const kernels::EventView& events, kernels::Scores& scores) const {
  HostTeam team;
  if (target_.task == Task::kRegression) {
    score_targets(team, events, outputs_.data(), scores);
  } else {
    score_classes(
        team, events, [&](int e) { return event_scores_[e]; }, scores);
  }
}

// A class that neither occurs nor is predicted does not count.
double Scorer::f1_of(std::span<const float> weights) const {
  std::vector<double> right(target_.classes.size());
  std::vector<double> occurring_or_predicted(right.size());
  for (size_t e = 0; e < weights.size(); ++e) {
    const auto label = static_cast<int>(labels_.targets[e]);
    if (event_scores_[e].predicted == label) right[label] += weights[e];
    occurring_or_predicted[label] += weights[e];
    occurring_or_predicted[event_scores_[e].predicted] += weights[e];
  }
  double sum = 0;
  int classes = 0;
  for (size_t k = target_.is_binary() ? 1 : 0; k < right.size(); ++k) {
    if (occurring_or_predicted[k] == 0) continue;
    sum += 2 * right[k] / occurring_or_predicted[k];
    ++classes;
  }
  return sum / classes;
}

void Scorer::score_cuts(const kernels::EventView& events, const Order& order,
                        kernels::Scores& scores) const {
  HostTeam team;
  kernels::score_cuts(team, events, outputs_.data(), order.data(), target_.cuts, scores);
  if (!cuts_ || !target_.cuts.enabled || events.scales[0] == 0 || events.scales[1] == 0) return;
  const kernels::SortedEvents sorted{events, outputs_.data(), order.data(), 0, events.count};
  const auto at_cut = [&](double probability) {
    const double cut = std::log(probability) - std::log1p(-probability);
    kernels::ClassSums kept;
    for (int i = 0; i < events.count; ++i) {
      if (sorted.logit(i) >= cut) sorted.add(i, kept);
    }
    kernels::CutScores found;
    read_significances(target_.cuts, sorted.efficiencies(kept), cut, found);
    if (std::isnan(cut)) found.significance.height = found.ams.height = NAN;
    return found;
  };
  scores.of[kernels::kSignificance] = at_cut(cuts_->significance).significance.height;
  scores.of[kernels::kAms] = at_cut(cuts_->ams).ams.height;
  scores.of[kernels::kSignificanceCut] = cuts_->significance;
  scores.of[kernels::kAmsCut] = cuts_->ams;
}

}  // namespace lockstep::engine
