#include "studies/diagnostics/held_out.hpp"

#include "engine/models/ensemble.hpp"

namespace lockstep::studies {

HeldOut HeldOut::of(const engine::Events& all, size_t max_events) {
  if (all.folds.count == 0) {
    return {all.validation.select(all.validation.spaced_rows(all.target, max_events))};
  }
  HeldOut some{all.training_subsample(max_events)};
  for (const size_t row : all.train.spaced_rows(all.target, max_events)) {
    some.folds.push_back(all.folds.of_event[row]);
  }
  return some;
}

HeldOut HeldOut::known_to(const engine::Model& model) const {
  const auto* ensemble = dynamic_cast<const engine::Ensemble*>(&model);
  if (ensemble == nullptr) return *this;
  if (folds.empty()) {
    const bool has_seen_all =
        std::ranges::any_of(ensemble->members(), &engine::Ensemble::Member::is_refit);
    return {events, std::vector<int>(has_seen_all ? events.size() : 0)};
  }
  HeldOut known;
  std::vector<size_t> rows;
  for (size_t row = 0; row < folds.size(); ++row) {
    if (std::ranges::count(ensemble->members(), folds[row], &engine::Ensemble::Member::fold) == 0) {
      continue;
    }
    rows.push_back(row);
    known.folds.push_back(folds[row]);
  }
  known.events = events.select(rows);
  return known;
}

engine::Predictions HeldOut::predict(const engine::Model& model) const {
  return predict_sample(model, events, folds);
}

}  // namespace lockstep::studies
