#include "engine/evaluation/decision.hpp"

#include <nlohmann/json.hpp>

#include "engine/models/stored_model.hpp"

namespace lockstep::engine {

Decision Decision::from_json(const Json& json, const Target& target) {
  Decision read{.factors = get_numbers(json, "class_factors")};
  if (json.contains("threshold")) read.threshold = json.at("threshold").get<double>();
  require_valid_model(read.threshold
                          ? target.has_signal() && read.factors.empty()
                          : read.factors.empty() || read.factors.size() == target.classes.size());
  return read;
}

Json Decision::json() const {
  Json json = Json::object();
  if (threshold) json["threshold"] = *threshold;
  put_numbers(json, "class_factors", factors);
  return json;
}

int Decision::class_of(const Target& target, std::span<const double> probabilities) const {
  if (threshold && probabilities[target.signal] >= *threshold) return target.signal;
  if (target.is_binary() && probabilities[0] == probabilities[1]) return 1 - target.signal;
  int best = 0;
  double highest = -1;
  for (int k = 0; k < std::ssize(probabilities); ++k) {
    const double value = probabilities[k] * (factors.empty() ? 1 : factors[k]);
    if (value <= highest || (threshold && k == target.signal)) continue;
    best = k;
    highest = value;
  }
  return best;
}

}  // namespace lockstep::engine
