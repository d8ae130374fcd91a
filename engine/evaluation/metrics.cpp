#include "engine/evaluation/metrics.hpp"

#include <nlohmann/json.hpp>

#include "base/text/text.hpp"

namespace lockstep::engine {

double value_of(const Metrics& metrics, std::string_view name) {
  const Measurement* found = find_named(metrics, name);
  return found == nullptr ? NAN : found->value;
}

Metrics mean_metrics(const std::vector<Metrics>& lists) {
  Metrics mean = lists.at(0);
  for (auto& [name, value] : mean) {
    value = 0;
    for (const Metrics& list : lists) value += value_of(list, name);
    value /= static_cast<double>(lists.size());
  }
  return mean;
}

void update_metrics(Metrics& metrics, const Metrics& changes) {
  for (const Measurement& change : changes) {
    Measurement* known = find_named(metrics, change.name);
    (known == nullptr ? metrics.emplace_back() : *known) = change;
  }
}

Json metrics_json(const Metrics& metrics) {
  Json::object_t object;
  object.reserve(metrics.size());
  for (const auto& [name, value] : metrics) object.emplace_back(name, value);
  return object;
}

Metrics metrics_from_json(const Json& json) {
  Metrics metrics;
  for (const auto& [name, value] : json.items()) {
    metrics.push_back({name, value.is_number() ? value.get<double>() : NAN});
  }
  return metrics;
}

}  // namespace lockstep::engine
