// A Leaderboard tracks the complete trials that keep their models: the best, and the Pareto front.
#pragma once

#include <algorithm>
#include <set>

#include "results/records.hpp"

namespace lockstep::studies {

class Leaderboard {
 public:
  Leaderboard(engine::Objectives objectives, size_t capacity)
      : objectives_(std::move(objectives)), capacity_(capacity) {}

  void offer(const results::Trial& trial) {
    if (trial.state != results::TrialState::kComplete) return;
    entries_.insert(entry_of(trial));
    if (entries_.size() > capacity_) entries_.erase(std::prev(entries_.end()));
    if (objectives_.size() == 1) return;
    search::Outcome outcome = results::outcome_of(trial, objectives_);
    const auto beats_it = [&](const search::Outcome& held) {
      return search::dominates(held, outcome);
    };
    if (std::ranges::any_of(front_, beats_it)) return;
    front_.push_back(std::move(outcome));
    front_ = search::pareto_front(std::move(front_));
  }
  bool holds(const results::Trial& trial) const {
    return entries_.contains(entry_of(trial)) ||
           std::ranges::count(front_, trial.number, &search::Outcome::trial) > 0;
  }
  // A number may appear twice.
  std::vector<int64_t> trials() const {
    std::vector<int64_t> numbers;
    numbers.reserve(entries_.size() + front_.size());
    for (const Entry& entry : entries_) numbers.push_back(entry.second);
    for (const search::Outcome& outcome : front_) numbers.push_back(outcome.trial);
    return numbers;
  }
  std::optional<double> best_score() const {
    if (entries_.empty()) return std::nullopt;
    return engine::oriented_score(objectives_.front().direction, -entries_.begin()->first);
  }

 private:
  using Entry = std::pair<double, int64_t>;  // Entries sort by score, best first, then by number.

  Entry entry_of(const results::Trial& trial) const {
    return {-engine::oriented_score(objectives_.front().direction, trial.score.value_or(0)),
            trial.number};
  }

  engine::Objectives objectives_;
  size_t capacity_;
  std::set<Entry> entries_;
  std::vector<search::Outcome> front_;  // This is empty with a single objective.
};

}  // namespace lockstep::studies
