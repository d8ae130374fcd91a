// The team that holds a model's outputs computes these weighted metrics of them. Sums are in double
// and weights keep their signs. Several classes or targets give the plain mean over them.
#pragma once

#include "kernels/common/metrics/cuts.hpp"

namespace lockstep::kernels {

enum Metric : int {
  kLogLoss,
  kAccuracy,
  kBalancedAccuracy,
  kAuc,
  kAveragePrecision,
  kRmse,
  kMae,
  kR2,
  kQuantileLoss,
  kPoissonDeviance,  // This and the next need a positive link.
  kTweedieDeviance,
  kSignalEfficiency,  // This and the later metrics need CutSettings::enabled.
  kBackgroundRejection,
  kSeparation,
  kSignificance,
  kAms,
  kSignificanceCut,
  kAmsCut,
  kMetricCount
};

struct Scores {
  double of[kMetricCount];
};

LOCKSTEP_PORTABLE bool is_minimised(Metric metric) {
  return metric == kLogLoss || (metric >= kRmse && metric <= kTweedieDeviance && metric != kR2);
}

LOCKSTEP_PORTABLE bool needs_ranking(Metric metric) {
  return metric == kAuc || metric == kAveragePrecision || metric >= kSignalEfficiency;
}

// Returns the metric that is finite only if every output is.
LOCKSTEP_PORTABLE Metric loss_metric(Head head) {
  return head == Head::kRegression ? kRmse : kLogLoss;
}

struct EventScore {
  float loss;
  int predicted;
};

LOCKSTEP_PORTABLE EventScore score_binary_event(float logit, int label) {
  const float against = label == 1 ? -logit : logit;
  const float loss = greater(against, 0.0F) + log1pf(expf(-fabsf(logit)));
  return {loss + 0 * logit, logit > 0 ? 1 : 0};  // 0 * logit turns an infinity into NaN.
}

// Turns logits into log probabilities, which is what classes are ranked by.
LOCKSTEP_PORTABLE EventScore score_softmax_event(float* z, int classes, int label) {
  int best = 0;
  for (int k = 1; k < classes; ++k) best = z[k] > z[best] ? k : best;
  const float top = z[best];
  float others = 0;
  for (int k = 0; k < classes; ++k) others += k == best ? 0 : expf(z[k] - top);
  const float log_total = log1pf(others);
  for (int k = 0; k < classes; ++k) z[k] = (z[k] - top) - log_total;
  return {-z[label], best};
}

// It rewrites the event's outputs: they are shifted, and those of a softmax are normalised.
LOCKSTEP_PORTABLE EventScore score_event(const EventView& events, float* outputs, int event) {
  const auto label = static_cast<int>(events.targets[event]);
  float* z = row_of(outputs, event, events.output_count);
  if (events.logit_shifts != nullptr) {
    for (int k = 0; k < events.output_count; ++k) z[k] += events.logit_shifts[k];
  }
  return events.head == Head::kBinary ? score_binary_event(*z, label)
                                      : score_softmax_event(z, events.output_count, label);
}

// It calls score_of(event) once for each event.
template <class Team, class ScoreOf>
LOCKSTEP_PORTABLE void score_classes(Team& team, const EventView& events, ScoreOf score_of,
                                     Scores& scores) {
  double loss = 0;
  double correct = 0;
  double recall = 0;
  for (int e = team.rank(); e < events.count; e += team.size()) {
    const auto label = static_cast<int>(events.targets[e]);
    const EventScore score = score_of(e);
    const double weight = events.weights[e];
    loss += weight * score.loss;
    if (score.predicted == label && weight != 0) {
      correct += weight;
      recall += weight / events.scales[label];
    }
  }
  double total = 0;
  int present = 0;
  for (int k = 0; k < greater(events.output_count, 2); ++k) {
    total += events.scales[k];
    present += events.scales[k] != 0 ? 1 : 0;
  }
  scores.of[kLogLoss] = team.sum(loss) / total;
  scores.of[kAccuracy] = team.sum(correct) / total;
  scores.of[kBalancedAccuracy] = team.sum(recall) / present;
}

// Returns the weighted sum of one target's losses.
template <class Team>
LOCKSTEP_PORTABLE double summed_loss(Team& team, const EventView& events, const float* predictions,
                                     int k, LossKind kind) {
  double sum = 0;
  for (int e = team.rank(); e < events.count; e += team.size()) {
    const float predicted = row_of(predictions, e, events.target_count)[k];
    const float target = row_of(events.targets, e, events.target_count)[k];
    sum += static_cast<double>(events.weights[e]) *
           events.regression.loss<LibraryMath>(kind, predicted, target).value;
  }
  return team.sum(sum);
}

// The outputs have been through the link.
template <class Team>
LOCKSTEP_PORTABLE void score_targets(Team& team, const EventView& events, const float* outputs,
                                     Scores& scores) {
  const int targets = events.target_count;
  for (int k = 0; k < targets; ++k) {
    const double origin = events.targets[k];  // A constant target then has a spread of exactly 0.
    double total = 0;
    double moment = 0;
    double spread = 0;
    double squared = 0;
    double absolute = 0;
    double excess = 0;
    for (int e = team.rank(); e < events.count; e += team.size()) {
      const double weight = events.weights[e];
      const double target = row_of(events.targets, e, targets)[k];
      const double error = row_of(outputs, e, targets)[k] - target;
      total += weight;
      moment += weight * (target - origin);
      spread += weight * (target - origin) * (target - origin);
      squared += weight * error * error;
      absolute += weight * fabs(error);
      excess += weight * error;
    }
    total = team.sum(total);
    moment = team.sum(moment);
    spread = team.sum(spread) - moment * moment / total;
    squared = team.sum(squared);
    // Negative weights can make the sum negative. The root keeps its sign, which callers flag.
    scores.of[kRmse] += events.scales[k] * copysign(sqrt(fabs(squared / total)), squared) / targets;
    const double unit = events.scales[k];
    absolute = team.sum(absolute);
    excess = team.sum(excess) * (0.5 - events.regression.quantile);
    scores.of[kMae] += unit * absolute / total / targets;
    scores.of[kQuantileLoss] += unit * (absolute / 2 + excess) / total / targets;
    scores.of[kR2] += spread == 0 ? 0 : (1 - squared / spread) / targets;
    if (!events.regression.is_positive) continue;
    scores.of[kPoissonDeviance] +=
        2 * unit * summed_loss(team, events, outputs, k, LossKind::kPoisson) / total / targets;
    scores.of[kTweedieDeviance] += 2 * sqrt(unit) *
                                   summed_loss(team, events, outputs, k, LossKind::kTweedie) /
                                   total / targets;
  }
}

// Returns every metric that needs no sort. It may rewrite `outputs`, [events][output_count].
template <class Team>
LOCKSTEP_PORTABLE Scores score_pointwise(Team& team, const EventView& events, float* outputs) {
  Scores scores{};
  if (events.head == Head::kRegression) {
    for (int e = team.rank(); e < events.count && events.regression.is_positive; e += team.size()) {
      float* z = row_of(outputs, e, events.output_count);
      for (int k = 0; k < events.output_count; ++k) {
        z[k] = events.regression.prediction<LibraryMath>(z[k]).value;
      }
    }
    score_targets(team, events, outputs, scores);
  } else {
    const auto score_of = [&](int e) { return score_event(events, outputs, e); };
    score_classes(team, events, score_of, scores);
  }
  return scores;
}

// Adds AUC and average precision. sorted_by(output) gives the events in that output's order.
template <class Team, class SortedBy>
LOCKSTEP_PORTABLE void score_sorted(Team& team, const EventView& events, SortedBy sorted_by,
                                    Scores& scores) {
  RankingScores total{};
  int present = 0;
  for (int k = 0; k < events.output_count; ++k) {
    const int label = events.head == Head::kBinary ? 1 : k;
    if (events.scales[label] == 0) continue;
    const RankingScores one = rank_class(team, events, sorted_by(k), label);
    total.auc += one.auc;
    total.average_precision += one.average_precision;
    ++present;
  }
  scores.of[kAuc] = total.auc / present;
  scores.of[kAveragePrecision] = total.average_precision / present;
}

// Does the same by sorting `outputs`, which must be as score_pointwise leaves them.
template <class Team>
LOCKSTEP_PORTABLE void score_ranking(Team& team, const EventView& events, const float* outputs,
                                     RankedEvent* scratch, Scores& scores) {
  if (events.head == Head::kRegression) return;
  const auto sorted_by = [&](int output) {
    sort_by_score(team, events, outputs + output, scratch);
    return scratch;
  };
  score_sorted(team, events, sorted_by, scores);
}

// Adds the metrics of cuts, if the settings ask for them. `sorted` is as score_ranking left it.
template <class Team>
LOCKSTEP_PORTABLE void score_cuts(Team& team, const EventView& events, const float* logits,
                                  const RankedEvent* sorted, const CutSettings& settings,
                                  Scores& scores) {
  if (!settings.enabled) return;
  if (events.scales[0] == 0 || events.scales[1] == 0) {
    for (int m = kSignalEfficiency; m < kMetricCount; ++m) scores.of[m] = NAN;
    return;
  }
  const CutScores cuts = scan_cuts(team, events, logits, sorted, settings);
  scores.of[kSignalEfficiency] = cuts.signal_efficiency;
  scores.of[kBackgroundRejection] = cuts.background_rejection;
  scores.of[kSeparation] = cuts.separation;
  scores.of[kSignificance] = cuts.significance.height;
  scores.of[kAms] = cuts.ams.height;
  scores.of[kSignificanceCut] = cuts.significance.probability();
  scores.of[kAmsCut] = cuts.ams.probability();
}

}  // namespace lockstep::kernels
