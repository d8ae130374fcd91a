#include "studies/final/held_out_events.hpp"

#include "studies/final/test_scores.hpp"

namespace lockstep::studies {

HeldOutEvents HeldOutEvents::of(const engine::Events& events) {
  // Independence under a tight cut rests on the few background events beyond it.
  const size_t wanted = events.target.independent_of.empty() ? 50000 : 200000;
  const size_t per_fold = affordable_events(events.target, wanted) / events.fold_count();
  HeldOutEvents found;
  for (int fold = 0; fold < events.fold_count(); ++fold) {
    const engine::Sample all = events.validation_of(fold);
    found.sizes.push_back(all.size());
    found.folds.push_back(
        all.select(found.rows.emplace_back(all.spaced_rows(events.target, per_fold))));
  }
  return found;
}

engine::Sample HeldOutEvents::labels(size_t first) const {
  engine::Sample all;
  for (const engine::Sample& fold : std::span(folds).subspan(first)) {
    std::ranges::copy(fold.targets, std::back_inserter(all.targets));
    std::ranges::copy(fold.weights, std::back_inserter(all.weights));
  }
  return all;
}

}  // namespace lockstep::studies
