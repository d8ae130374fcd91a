#include "engine/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "engine/supervised.hpp"
#include "kernels/cpu/thread_support.hpp"

namespace lockstep {
namespace {

// The calling thread, as the team that the metrics are written for.
struct HostTeam {
  static int rank() { return 0; }
  static int size() { return 1; }
  static void sync() {}
  static double sum(double value) { return value; }
  static double sum_before(double /*value*/) { return 0; }
  static double max(double value) { return value; }
  static void sort(kernels::Ranked* items, kernels::Ranked* spare, int count) {
    kernels::radix_sort(items, spare, count);
  }
  template <class Visit>
  static void for_each(int count, Visit visit) {
    for (int i = 0; i < count; ++i) visit(i);
  }
};

double log_of(double probability) { return std::log(std::max(probability, 1e-300)); }

// What a network would have put out.
std::vector<float> outputs_behind(const Encoding& encoding, const Predictions& predictions) {
  const Target& target = encoding.target;
  const std::vector<double>& values = predictions.values;
  std::vector<float> outputs(predictions.rows() * encoding.outputs());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (target.task == Task::kRegression) {
      const double standard = encoding.target_scalings[i % predictions.width].apply(values[i]);
      outputs[i] = static_cast<float>(std::clamp(standard, -1e30, 1e30));
    } else if (target.is_binary()) {
      outputs[i] = static_cast<float>(log_of(values[2 * i + target.signal]) -
                                      log_of(values[2 * i + 1 - target.signal]));
    } else {
      outputs[i] = static_cast<float>(log_of(values[i]));
    }
  }
  return outputs;
}

}  // namespace

Scorer::Scorer(const Target& target, const Sample& sample, const Predictions& predictions)
    : target_(target) {
  const Encoding encoding = Encoding::fit_targets(target, sample);
  labels_ = encoding.with_labels({}, sample);
  outputs_ = outputs_behind(encoding, predictions);
  if (target.task == Task::kRegression) return;
  verdicts_.reserve(sample.size());
  for (size_t e = 0; e < sample.size(); ++e) {
    const auto label = static_cast<int>(labels_.targets[e]);
    if (target.is_binary()) {
      verdicts_.push_back(kernels::judge_binary(outputs_[e], label));
      log_signal_.push_back(static_cast<float>(log_of(predictions.values[2 * e + target.signal])));
    } else {
      const auto row = std::span(outputs_).subspan(e * predictions.width, predictions.width);
      verdicts_.push_back(
          {-row[label], static_cast<int>(std::ranges::max_element(row) - row.begin())});
    }
  }
}

void Scorer::take_cuts_from(const Metrics& validation) {
  cuts_ = {value_of(validation, name_of(kernels::kSignificanceCut)),
           value_of(validation, name_of(kernels::kAmsCut))};
}

Metrics Scorer::score() const {
  const kernels::EventView events = labels_.view();
  kernels::Scores scores{};
  score_pointwise(events, scores);
  if (target_.task == Task::kClassification) {
    HostTeam team;
    Order order;
    const auto sorted_by = [&](int output) { return (order = order_by(output)).data(); };
    score_orders(team, events, sorted_by, scores);
    score_cuts(events, order, scores);
  }
  return name_scores(target_, scores);
}

Scorer::Measure Scorer::measure(std::string_view metric) const {
  const kernels::Metric wanted = metric_named(metric);
  std::vector<Order> orders;
  for (int k = 0; k < labels_.sizes.output_count && kernels::needs_ranking(wanted); ++k) {
    orders.push_back(order_by(k));
  }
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
      score_orders(
          team, events, [&](int output) { return orders[output].data(); }, scores);
    } else {
      score_pointwise(events, scores);
    }
    return scores.of[wanted];
  };
}

// By probabilities, which tie at 1 where logits differ: a test score is that of the predictions.
Scorer::Order Scorer::order_by(int output) const {
  HostTeam team;
  const size_t count = labels_.weights.size();
  Order scratch(2 * count);
  sort_by_score(team, labels_.view(),
                (target_.is_binary() ? log_signal_ : outputs_).data() + output, scratch.data());
  scratch.resize(count);
  return {scratch.begin(), scratch.end()};
}

void Scorer::score_pointwise(const kernels::EventView& events, kernels::Scores& scores) const {
  HostTeam team;
  if (target_.task == Task::kRegression) {
    score_targets(team, events, outputs_.data(), scores);
  } else {
    score_classes(
        team, events, [&](int e) { return verdicts_[e]; }, scores);
  }
}

void Scorer::score_cuts(const kernels::EventView& events, const Order& order,
                        kernels::Scores& scores) const {
  HostTeam team;
  kernels::score_cuts(team, events, outputs_.data(), order.data(), target_.cuts, scores);
  if (!cuts_ || !target_.cuts.enabled || events.scales[0] == 0 || events.scales[1] == 0) return;
  const kernels::SortedEvents sorted{events, outputs_.data(), order.data(), 0, events.count};
  const auto at_cut = [&](double probability) {
    const double cut = std::log(probability) - std::log1p(-probability);
    kernels::Selected kept;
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

}  // namespace lockstep
