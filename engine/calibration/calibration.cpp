#include "engine/calibration/calibration.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "engine/models/ensemble.hpp"

namespace lockstep::engine {

const Calibration& Calibration::of(const Model& model) {
  static const Calibration none;
  const auto* ensemble = dynamic_cast<const Ensemble*>(&model);
  return ensemble == nullptr ? none : ensemble->calibration();
}

Calibration Calibration::from_json(const Json& json, const Target& target) {
  Calibration read{.decision = Decision::from_json(json, target)};
  if (json.contains("independence")) {
    read.independence = Independence::from_json(json.at("independence"), target);
  }
  if (json.contains("intervals")) {
    read.intervals = Intervals::from_json(json.at("intervals"), target);
  }
  return read;
}

void Calibration::add_to(Json& json) const {
  json.update(decision.json());
  if (independence) json["independence"] = independence->json();
  if (intervals) json["intervals"] = intervals->json();
}

void Calibration::adapt_to_mean(const Model& ensemble, const Sample& background) {
  if (!independence || background.size() == 0) return;
  const auto& plain = dynamic_cast<const Ensemble&>(ensemble);
  std::set<int> folds;
  bool has_refits = false;
  for (const Ensemble::Member& member : plain.members()) {
    has_refits |= member.is_refit;
    if (!member.is_refit) folds.insert(member.fold);
  }
  if (folds.size() == 1 && !has_refits) return;
  std::vector<Predictions> by_fold;
  by_fold.reserve(folds.size());
  for (const int fold : folds) {
    by_fold.push_back(
        plain.mean_predictions(background.features, std::vector(background.size(), fold)));
  }
  independence->fit_mean(plain.target(), background, by_fold,
                         plain.mean_predictions(background.features, {}));
}

Predictions predict_sample(const Model& model, const Sample& sample, std::span<const int> folds) {
  const auto* ensemble = dynamic_cast<const Ensemble*>(&model);
  if (ensemble == nullptr) return model.predictions(sample.features);
  Predictions found = ensemble->mean_predictions(sample.features, folds);
  if (const std::optional<Independence>& independence = ensemble->calibration().independence) {
    independence->apply(ensemble->target(), sample.spectators, found, folds);
  }
  return found;
}

}  // namespace lockstep::engine
