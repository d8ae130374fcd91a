#include "engine/families/gmm/bounds.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/statistics.hpp"
#include "engine/evaluation/histogram.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine::gmm {
namespace {

double wrapped(double x, double from, double period) {
  return x - period * std::floor((x - from) / period);
}

Extent circle_of(Extent values) {
  constexpr double kRounding = 1e-3;
  return values.low >= 0 && values.high > M_PI + kRounding ? Extent{0, 2 * M_PI}
                                                           : Extent{-M_PI, M_PI};
}

// Its values fill a circle of radians to within a hundredth at both ends, and go no further.
bool is_angle(const Column& column) {
  constexpr double kRounding = 1e-3;
  constexpr double kNearEnd = 0.02 * M_PI;
  const Extent values = extent_of(column.numbers);
  const Extent circle = circle_of(values);
  const auto is_near = [](double inside) { return inside > -kRounding && inside < kNearEnd; };
  return is_near(values.low - circle.low) && is_near(circle.high - values.high);
}

// The cut goes where the events are thinnest.
Bounds periodic_bounds(Extent period, const Column& column, std::span<const double> weights) {
  constexpr size_t kBins = 16;
  Histogram counts(period, kBins);
  for (size_t row = 0; row < column.size(); ++row) {
    counts.add(wrapped(column.numbers[row], period.low, period.high - period.low), weights[row]);
  }
  const auto around = [&](size_t bin) {
    return counts.sum((bin + kBins - 1) % kBins) + counts.sum(bin) + counts.sum((bin + 1) % kBins);
  };
  return {period.low, period.high,
          counts.at(std::ranges::min(evenly_spaced(kBins, kBins), {}, around))};
}

Bounds read_bounds(const Node& node, const Column& column, std::span<const double> weights) {
  if (node.kind == Node::Kind::kScalar) {
    if (node.one_of({"angle", "none"}) == "none") return {};
    return periodic_bounds(circle_of(extent_of(column.numbers)), column, weights);
  }
  node.allow_only({"min", "max", "periodic"});
  Bounds bounds;
  if (const Node* low = node.find("min")) bounds.low = low->number();
  if (const Node* high = node.find("max")) bounds.high = high->number();
  if (bounds.low >= bounds.high) {
    node.fail("min, {}, is not below max, {}.", bounds.low, bounds.high);
  }
  const Node* periodic = node.find("periodic");
  if (periodic == nullptr || !periodic->boolean()) return bounds;
  if (std::isinf(bounds.high - bounds.low)) node.fail("a periodic column needs both min and max.");
  return periodic_bounds({bounds.low, bounds.high}, column, weights);
}

}  // namespace

Bounds::Mapped Bounds::map(double x) const {
  constexpr double kEdge = 1e-7;  // A value at one of two bounds moves this far inside.
  if (is_open()) return {x, 0};
  if (cut) x = wrapped(x - *cut, 0, high - low) + low;
  if (!cut && (x < low || x > high)) return {NAN, NAN};
  if (std::isinf(high - low)) {
    const double distance = std::isinf(high) ? x - low : high - x;
    return {distance > 0 ? std::log(distance) : NAN, -std::log(distance)};
  }
  if (std::isnan(x)) return {x, x};
  const double value = normal_quantile(std::clamp((x - low) / (high - low), kEdge, 1 - kEdge));
  return {value, -std::log((high - low) * normal_density(value))};
}

double Bounds::unmap(double value) const {
  if (is_open()) return value;
  if (std::isinf(high)) return low + std::exp(value);
  if (std::isinf(low)) return high - std::exp(value);
  const double offset = (high - low) * normal_cdf(value);
  return std::clamp(cut ? wrapped(*cut + offset, low, high - low) : low + offset, low, high);
}

Json Bounds::json() const {
  Json json = Json::object();
  if (std::isfinite(low)) json["min"] = low;
  if (std::isfinite(high)) json["max"] = high;
  if (cut) json["cut"] = *cut;
  return json;
}

Bounds Bounds::from_json(const Json& json) {
  Bounds bounds{json.value("min", -HUGE_VAL), json.value("max", HUGE_VAL)};
  if (json.contains("cut")) bounds.cut = json.at("cut").get<double>();
  require_valid_model(bounds.low < bounds.high &&
                      (!bounds.cut || std::isfinite(bounds.high - bounds.low)));
  return bounds;
}

std::vector<Bounds> bounds_for(const Node& section, const Events& events, Edition edition) {
  const std::vector<Column>& columns = events.train.features.columns;
  section.allow_only(names_of(columns));
  std::vector<Bounds> all(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const Node* node = section.find(columns[i].name);
    if (node == nullptr) {
      if (edition == Edition::kFirst || !is_angle(columns[i])) continue;
      all[i] = periodic_bounds(circle_of(extent_of(columns[i].numbers)), columns[i],
                               events.train.weights);
      continue;
    }
    all[i] = read_bounds(*node, columns[i], events.train.weights);
    for (const Sample* sample : {&events.train, &events.validation, &events.test}) {
      if (sample->size() == 0) continue;
      const auto [low, high] = extent_of(sample->features.columns[i].numbers);
      for (const double end : {low, high}) {
        if (std::isnan(all[i].map(end).value)) {
          node->fail("an event has the value {:.6g}, which is not inside. Widen the bounds.", end);
        }
      }
    }
  }
  return all;
}

double map_events(std::span<const Bounds> bounds, Sample& events) {
  double sum = 0;
  for (size_t i = 0; i < bounds.size() && events.size() > 0; ++i) {
    if (bounds[i].is_open()) continue;
    Column& column = events.features.columns[i];
    std::vector<double> values(column.size());
    for (size_t row = 0; row < values.size(); ++row) {
      const auto [value, log_derivative] = bounds[i].map(column.numbers[row]);
      values[row] = value;
      sum += events.weights[row] * log_derivative;
    }
    column.numbers = std::move(values);
  }
  return sum == 0 ? 0 : sum / std::reduce(events.weights.begin(), events.weights.end());
}

}  // namespace lockstep::engine::gmm
