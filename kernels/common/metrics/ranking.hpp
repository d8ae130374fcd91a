// This header computes the weighted ROC AUC and average precision of one class against the rest.
//
// Events are sorted by falling score. Each member of the team scans a range that begins and ends
// between groups of tied scores, so a tie is always one threshold and row order cannot matter.
#pragma once

#include <cstring>

#include "kernels/common/event_view.hpp"

namespace lockstep::kernels {

// Events are sorted by `key`, which rises as the score falls.
struct alignas(8) RankedEvent {
  uint32_t key;
  int event;

  LOCKSTEP_PORTABLE static RankedEvent of(float score, int event) {
    uint32_t bits = 0;
    if (score != 0) memcpy(&bits, &score, sizeof bits);  // -0 ties with +0.
    return {bits >> 31 != 0 ? bits : ~bits & 0x7FFFFFFFU, event};
  }
};

struct RankingScores {
  double auc, average_precision;
};

// Returns where the range of member `rank` starts, which is at a group of ties or at `count`.
LOCKSTEP_PORTABLE int range_start(const RankedEvent* sorted, int count, int rank, int team_size) {
  const int64_t index = int64_t{divide_up(count, team_size)} * rank;
  if (index == 0) return 0;
  if (index >= count) return count;
  const auto is_tied = [&](int i) { return sorted[i].key == sorted[index - 1].key; };
  const auto low = static_cast<int>(index);
  return is_tied(low) ? first_failing(low, count, is_tied) : low;
}

// `scores` has a stride of events.output_count. `scratch` holds 2 * events.count entries, and its
// first half is left sorted.
template <class Team>
LOCKSTEP_PORTABLE void sort_by_score(Team& team, const EventView& events, const float* scores,
                                     RankedEvent* scratch) {
  team.for_each(events.count, [&](int e) {
    scratch[e] = RankedEvent::of(*row_of(scores, e, events.output_count), e);
  });
  team.sync();
  team.sort(scratch, scratch + events.count, events.count);
}

template <class Team>
LOCKSTEP_PORTABLE RankingScores rank_class(Team& team, const EventView& events,
                                           const RankedEvent* sorted, int label) {
  const int begin = range_start(sorted, events.count, team.rank(), team.size());
  const int end = range_start(sorted, events.count, team.rank() + 1, team.size());
  const auto add_weight = [&](int index, double& signal, double& background) {
    const int event = sorted[index].event;
    const float weight = events.weights[event];
    const bool is_signal = events.targets[event] == static_cast<float>(label);
    signal += is_signal ? weight : 0.0F;
    background += is_signal ? 0.0F : weight;
  };
  double signal = 0;
  double background = 0;
  for (int i = begin; i < end; ++i) add_weight(i, signal, background);
  const double all_signal = team.sum(signal);
  const double all_background = team.sum(background);
  double signal_above = team.exclusive_sum(signal);
  double background_above = team.exclusive_sum(background);

  double area = 0;
  double precision = 0;
  signal = background = 0;
  for (int i = begin; i < end; ++i) {
    add_weight(i, signal, background);
    if (i + 1 < end && sorted[i + 1].key == sorted[i].key) continue;
    area += background * (signal_above + 0.5 * signal);
    signal_above += signal;
    background_above += background;
    const double selected = signal_above + background_above;
    if (signal != 0 && selected != 0) precision += signal * signal_above / selected;
    signal = background = 0;
  }
  const double auc = team.sum(area) / (all_signal * all_background);
  return {auc, team.sum(precision) / all_signal};
}

}  // namespace lockstep::kernels
