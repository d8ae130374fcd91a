// What a trial came to, and the order of trials from best to worst.
#pragma once

#include <optional>
#include <span>

#include "search/space/config.hpp"

namespace lockstep {

struct Outcome {
  int64_t trial;
  Config config;
  std::optional<double> merit;       // higher is better; none if the trial failed
  std::vector<double> other_merits;  // of further objectives
  double reach = 1;                  // the share of its training that it had; less if pruned
};

// Whether `a` is as good in every objective, and better in one. Neither has failed.
bool dominates(const Outcome& a, const Outcome& b);

// Those that no other dominates, by falling merit. Of equals it has the earliest. None has failed.
std::vector<Outcome> pareto_front(std::vector<Outcome> outcomes);

// Failures go last, and a trial that was pruned earlier goes after one that went further. Several
// objectives sort by Pareto front, and within a front by crowding distance (Deb et al., 2002).
void sort_best_first(std::vector<Outcome>& outcomes);

}  // namespace lockstep
