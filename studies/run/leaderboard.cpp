#include "studies/run/leaderboard.hpp"

#include <algorithm>

namespace lockstep {

void Leaderboard::offer(const Trial& trial) {
  if (trial.state != TrialState::kComplete) return;
  entries_.insert(entry_of(trial));
  if (entries_.size() > capacity_) entries_.erase(std::prev(entries_.end()));
  if (objectives_.size() == 1) return;
  Outcome outcome = outcome_of(trial, objectives_);
  if (std::ranges::any_of(front_, [&](const Outcome& held) { return dominates(held, outcome); })) {
    return;
  }
  front_.push_back(std::move(outcome));
  front_ = pareto_front(std::move(front_));
}

bool Leaderboard::holds(const Trial& trial) const {
  return entries_.contains(entry_of(trial)) ||
         std::ranges::count(front_, trial.number, &Outcome::trial) > 0;
}

std::vector<int64_t> Leaderboard::trials() const {
  std::vector<int64_t> numbers;
  numbers.reserve(entries_.size() + front_.size());
  for (const Entry& entry : entries_) numbers.push_back(entry.second);
  for (const Outcome& outcome : front_) numbers.push_back(outcome.trial);
  return numbers;
}

std::optional<double> Leaderboard::best_score() const {
  if (entries_.empty()) return std::nullopt;
  return merit(objectives_.front().direction, -entries_.begin()->first);
}

Leaderboard::Entry Leaderboard::entry_of(const Trial& trial) const {
  return {-merit(objectives_.front().direction, trial.score.value_or(0)), trial.number};
}

}  // namespace lockstep
