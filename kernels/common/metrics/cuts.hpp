// This header scores cuts on a classifier's output: efficiencies, separation and significance.
//
// A cut keeps the events at or above it, so it lies between two groups of tied scores. Together the
// cuts are the corners of the ROC curve, which is straight between them.
#pragma once

#include "kernels/common/metrics/ranking.hpp"

namespace lockstep::kernels {

struct CutSettings {
  bool enabled = false;
  double background_efficiency = 0;  // The signal efficiency is read at this point.
  double signal_efficiency = 0;      // The background rejection is read at this point.
  double signal_yield = 0;           // The yields are those before any cut.
  double background_yield = 0;
  double ams_regulariser = 0;
  // A best cut must keep this many effective background events, (sum w)^2 / sum w^2. With fewer,
  // the highest significance would be that of the luckiest gap among them.
  double min_background_events = 10;
  bool balances_separation = true;  // The separation assumes equal class weights.

  // Returns whether background weights with this sum and this sum of squares suffice for a cut.
  LOCKSTEP_PORTABLE bool has_enough_background(double sum, double squares) const {
    constexpr double kRounding = 1e-9;
    return min_background_events == 0 ||
           (sum > 0 && sum * sum >= (min_background_events - kRounding) * squares);
  }
};

// A peak is a figure of merit at its best cut, which is a logit of signal.
struct Peak {
  double height = 0;
  double cut = -HUGE_VAL;

  LOCKSTEP_PORTABLE double probability() const { return 1 / (1 + exp(-cut)); }
};

struct CutScores {
  double signal_efficiency = 0;
  double background_rejection = 0;
  double separation = 0;
  Peak significance, ams;
};

// These are sums of weights, or fractions of each class's total.
struct ClassSums {
  double signal = 0;
  double background = 0;
};

// These are binary events by falling logit. One member of the team scans from `begin` to `end`.
struct SortedEvents {
  const EventView& events;
  const float* logits;
  const RankedEvent* sorted;
  int begin, end;

  LOCKSTEP_PORTABLE double logit(int index) const { return logits[sorted[index].event]; }

  // The cut lies halfway to the next event, so that rounding moves no event across it.
  LOCKSTEP_PORTABLE double cut_after(int index) const {
    return index + 1 < events.count ? (logit(index) + logit(index + 1)) / 2 : -HUGE_VAL;
  }

  LOCKSTEP_PORTABLE double squared_background(int index) const {
    const int event = sorted[index].event;
    const double weight = events.weights[event];
    return events.targets[event] == 1 ? 0 : weight * weight;
  }

  LOCKSTEP_PORTABLE void add(int index, ClassSums& to) const {
    const int event = sorted[index].event;
    const double weight = events.weights[event];
    to.signal += events.targets[event] == 1 ? weight : 0;
    to.background += events.targets[event] == 1 ? 0 : weight;
  }

  LOCKSTEP_PORTABLE ClassSums efficiencies(ClassSums sums) const {
    return {sums.signal / events.scales[1], sums.background / events.scales[0]};
  }
};

// Returns half the sum of (s - b)^2 / (s + b) over equal bins of probability, as TMVA defines it.
// The probabilities are taken after `prior` is subtracted from the logits.
template <class Team>
LOCKSTEP_PORTABLE double separation_of(Team& team, const SortedEvents& own, double prior) {
  constexpr int kBins = 40;
  double separation = 0;
  int next = own.begin;
  for (int bin = kBins - 1; bin >= 0; --bin) {
    ClassSums sums;
    const double edge = prior + log(static_cast<double>(bin) / (kBins - bin));
    while (next < own.end && own.logit(next) >= edge) own.add(next++, sums);
    const ClassSums fraction = own.efficiencies({team.sum(sums.signal), team.sum(sums.background)});
    const double both = fraction.signal + fraction.background;
    const double gap = fraction.signal - fraction.background;
    if (both > 0) separation += 0.5 * gap * gap / both;
  }
  return separation;
}

// Reads the working points off the ROC curve's segment between two cuts, given in efficiencies.
LOCKSTEP_PORTABLE void read_working_points(const CutSettings& settings, ClassSums from,
                                           ClassSums to, CutScores& scores) {
  const double signal_gain = to.signal - from.signal;
  const double background_gain = to.background - from.background;
  if (const double margin = settings.background_efficiency - from.background; margin >= 0) {
    const double fraction = background_gain <= margin ? 1 : margin / background_gain;
    scores.signal_efficiency =
        greater(scores.signal_efficiency, from.signal + fraction * signal_gain);
  }
  if (const double excess = to.signal - settings.signal_efficiency; excess >= 0) {
    const double fraction = signal_gain <= excess ? 1 : excess / signal_gain;
    scores.background_rejection =
        greater(scores.background_rejection, 1 - to.background + fraction * background_gain);
  }
}

// Negative weights can leave a background below 0, which counts as 0.
LOCKSTEP_PORTABLE void read_significances(const CutSettings& settings, ClassSums efficiency,
                                          double cut, CutScores& scores) {
  const double s = efficiency.signal * settings.signal_yield;
  const double b = greater(efficiency.background, 0.0) * settings.background_yield;
  if (!(s > 0)) return;
  const double plain = s / sqrt(s + b);
  if (plain > scores.significance.height) scores.significance = {plain, cut};
  const double floor = b + settings.ams_regulariser;
  if (!(floor > 0)) return;
  const double ams = sqrt(greater(2 * ((s + floor) * log1p(s / floor) - s), 0.0));
  if (ams > scores.ams.height) scores.ams = {ams, cut};
}

// Returns the team's highest peak. Among equal peaks, the tightest cut wins.
template <class Team>
LOCKSTEP_PORTABLE Peak highest_peak(Team& team, Peak own) {
  const double height = team.max(own.height);
  return {height, team.max(own.height == height ? own.cut : -HUGE_VAL)};
}

// `sorted` is what sort_by_score left. Both classes need a weight.
template <class Team>
LOCKSTEP_PORTABLE CutScores scan_cuts(Team& team, const EventView& events, const float* logits,
                                      const RankedEvent* sorted, const CutSettings& settings) {
  const SortedEvents own{events, logits, sorted,
                         range_start(sorted, events.count, team.rank(), team.size()),
                         range_start(sorted, events.count, team.rank() + 1, team.size())};
  ClassSums sums;
  double squares = 0;
  for (int i = own.begin; i < own.end; ++i) {
    own.add(i, sums);
    squares += own.squared_background(i);
  }
  sums = {team.exclusive_sum(sums.signal), team.exclusive_sum(sums.background)};
  squares = team.exclusive_sum(squares);

  CutScores scores;
  ClassSums before = own.efficiencies(sums);
  for (int i = own.begin; i < own.end; ++i) {
    own.add(i, sums);
    squares += own.squared_background(i);
    if (i + 1 < own.end && sorted[i + 1].key == sorted[i].key) continue;
    const ClassSums after = own.efficiencies(sums);
    read_working_points(settings, before, after, scores);
    if (i + 1 == events.count || settings.has_enough_background(sums.background, squares)) {
      read_significances(settings, after, own.cut_after(i), scores);
    }
    before = after;
  }
  const double prior = settings.balances_separation ? log(events.scales[1] / events.scales[0]) : 0;
  return {.signal_efficiency = team.max(scores.signal_efficiency),
          .background_rejection = team.max(scores.background_rejection),
          .separation = separation_of(team, own, prior),
          .significance = highest_peak(team, scores.significance),
          .ams = highest_peak(team, scores.ams)};
}

}  // namespace lockstep::kernels
