// The complete trials that keep their models: the best, and the Pareto front.
#pragma once

#include <set>

#include "results/records.hpp"

namespace lockstep {

class Leaderboard {
 public:
  Leaderboard(Objectives objectives, size_t places)
      : objectives_(std::move(objectives)), places_(places) {}

  void offer(const Trial& trial);
  bool holds(const Trial& trial) const;
  // Some may come twice.
  std::vector<int64_t> trials() const;
  std::optional<double> best_score() const;

 private:
  using Entry = std::pair<double, int64_t>;  // sorts best first; of equals, the earliest

  Entry entry_of(const Trial& trial) const;

  Objectives objectives_;
  size_t places_;
  std::set<Entry> entries_;
  std::vector<Outcome> front_;  // with several objectives
};

}  // namespace lockstep
