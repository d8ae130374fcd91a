// A Leaderboard tracks the complete trials that keep their models: the best, and the Pareto front.
#pragma once

#include <set>

#include "results/records.hpp"

namespace lockstep {

class Leaderboard {
 public:
  Leaderboard(Objectives objectives, size_t capacity)
      : objectives_(std::move(objectives)), capacity_(capacity) {}

  void offer(const Trial& trial);
  bool holds(const Trial& trial) const;
  // A number may appear twice.
  std::vector<int64_t> trials() const;
  std::optional<double> best_score() const;

 private:
  using Entry = std::pair<double, int64_t>;  // Entries sort by score, best first, then by number.

  Entry entry_of(const Trial& trial) const;

  Objectives objectives_;
  size_t capacity_;
  std::set<Entry> entries_;
  std::vector<Outcome> front_;  // This is empty with a single objective.
};

}  // namespace lockstep
