// An Outcome is what a controller learns about a trial. These functions rank outcomes.
#pragma once

#include <optional>
#include <span>

#include "search/space/config.hpp"

namespace lockstep::search {

struct Outcome {
  int64_t trial;
  Config config;
  std::optional<double> oriented_score;       // Higher is better. A failed trial has none.
  std::vector<double> other_oriented_scores;  // These belong to the further objectives.
  double training_fraction = 1;               // It is below 1 if the trial was pruned.
};

// Returns whether `a` is as good in every objective and better in one. Neither may have failed.
bool dominates(const Outcome& a, const Outcome& b);

// Returns the outcomes that no other dominates, from best to worst, and only the earliest of equal
// ones. None may have failed.
std::vector<Outcome> pareto_front(std::vector<Outcome> outcomes);

// Failures go last, and a trial that was pruned earlier goes after one that went further. Several
// objectives sort by Pareto front, and within a front by crowding distance (Deb et al., 2002).
void sort_best_first(std::vector<Outcome>& outcomes);

}  // namespace lockstep::search
