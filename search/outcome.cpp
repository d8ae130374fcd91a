#include "search/outcome.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lockstep::search {
namespace {

size_t objectives_of(const Outcome& outcome) { return 1 + outcome.other_oriented_scores.size(); }

double oriented_score_in(const Outcome& outcome, size_t objective) {
  return objective == 0 ? outcome.oriented_score.value_or(-HUGE_VAL)
                        : outcome.other_oriented_scores[objective - 1];
}

bool is_no_worse(const Outcome& a, const Outcome& b) {
  for (size_t k = 0; k < objectives_of(a); ++k) {
    if (oriented_score_in(a, k) < oriented_score_in(b, k)) return false;
  }
  return true;
}

// In this order, no outcome dominates an earlier one.
bool precedes(const Outcome& a, const Outcome& b) {
  if (a.oriented_score != b.oriented_score) return a.oriented_score > b.oriented_score;
  if (a.other_oriented_scores != b.other_oriented_scores) {
    return a.other_oriented_scores > b.other_oriented_scores;
  }
  return a.trial < b.trial;
}

// Orders a front by falling crowding distance, which is infinite at its ends.
std::vector<size_t> by_crowding(std::span<const Outcome> front) {
  std::vector<double> distance(front.size());
  std::vector<size_t> order(front.size());
  for (size_t k = 0; k < objectives_of(front[0]); ++k) {
    const auto oriented_score = [&](size_t i) { return oriented_score_in(front[i], k); };
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, oriented_score);
    const double span = oriented_score(order.back()) - oriented_score(order.front());
    if (!(span > 0)) continue;
    distance[order.front()] = distance[order.back()] = HUGE_VAL;
    for (size_t i = 1; i + 1 < order.size(); ++i) {
      distance[order[i]] += (oriented_score(order[i + 1]) - oriented_score(order[i - 1])) / span;
    }
  }
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return distance[i]; });
  return order;
}

// `peers` must come in the order of precedes().
void sort_into_fronts(std::span<Outcome> peers) {
  std::vector<std::vector<Outcome>> fronts;
  for (Outcome& outcome : peers) {
    auto front = std::ranges::partition_point(fronts, [&](const std::vector<Outcome>& members) {
      return std::ranges::any_of(members, [&](const Outcome& m) { return dominates(m, outcome); });
    });
    if (front == fronts.end()) front = fronts.emplace(front);
    front->push_back(std::move(outcome));
  }
  size_t next = 0;
  for (std::vector<Outcome>& front : fronts) {
    for (const size_t i : by_crowding(front)) peers[next++] = std::move(front[i]);
  }
}

}  // namespace

bool dominates(const Outcome& a, const Outcome& b) {
  return is_no_worse(a, b) && !is_no_worse(b, a);
}

std::vector<Outcome> pareto_front(std::vector<Outcome> outcomes) {
  std::ranges::sort(outcomes, precedes);
  std::vector<Outcome> front;
  for (Outcome& outcome : outcomes) {
    if (std::ranges::none_of(front, [&](const Outcome& m) { return is_no_worse(m, outcome); })) {
      front.push_back(std::move(outcome));
    }
  }
  return front;
}

void sort_best_first(std::vector<Outcome>& outcomes) {
  const auto progress = [](const Outcome& outcome) {
    return outcome.oriented_score ? outcome.training_fraction : -1;
  };
  std::ranges::sort(outcomes, [&](const Outcome& a, const Outcome& b) {
    return progress(a) != progress(b) ? progress(a) > progress(b) : precedes(a, b);
  });
  for (auto first = outcomes.begin(); first != outcomes.end() && first->oriented_score;) {
    const auto last = std::find_if(first, outcomes.end(), [&](const Outcome& outcome) {
      return progress(outcome) != progress(*first);
    });
    if (objectives_of(*first) > 1) sort_into_fronts({first, last});
    first = last;
  }
}

}  // namespace lockstep::search
