#include "engine/calibration/independence.hpp"

#include <nlohmann/json.hpp>

#include "engine/models/stored_model.hpp"

namespace lockstep::engine {
namespace {

constexpr double kIndependenceBandwidth = 0.25;
constexpr double kMinLogitGap = 1e-3;  // It keeps the map's slope, and so its rounding, in bounds.
constexpr size_t kMinMissing = 20;

double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

// Returns the signal's probability and the sum of the others, each above 0.
std::pair<double, double> sides_of(std::span<const double> probabilities, int signal) {
  double others = 0;
  for (int k = 0; k < std::ssize(probabilities); ++k) {
    if (k != signal) others += std::max(probabilities[k], Independence::kMinProbability);
  }
  return {std::max(probabilities[signal], Independence::kMinProbability), others};
}

// Platt's scaling is the logistic regression of the labels on the logits.
struct PlattScaling {
  double slope = 1, intercept = 0;

  static PlattScaling fit(const Selection& events, std::span<const double> logits) {
    constexpr int kMaxSteps = 30;
    constexpr double kMinSlope = 0.01;
    constexpr double kTolerance = 1e-4;
    PlattScaling found;
    for (int step = 0; step < kMaxSteps; ++step) {
      std::array<double, 2> gradient{};
      std::array<double, 3> curvature{};
      for (size_t e = 0; e < logits.size(); ++e) {
        const double p = sigmoid(found.slope * logits[e] + found.intercept);
        const double error = events.labels.weights[e] * (p - (events.is_signal(e) ? 1 : 0));
        const double variance = std::abs(events.labels.weights[e]) * p * (1 - p);
        gradient = {gradient[0] + error, gradient[1] + error * logits[e]};
        curvature = {curvature[0] + variance, curvature[1] + variance * logits[e],
                     curvature[2] + variance * logits[e] * logits[e]};
      }
      // Newton's step is taken about the mean logit, where the two parameters are uncorrelated.
      const double mean = curvature[1] / curvature[0];
      const double turn = (gradient[1] - mean * gradient[0]) / (curvature[2] - mean * curvature[1]);
      const double shift = std::clamp(gradient[0] / curvature[0], -1.0, 1.0);
      if (!std::isfinite(turn + shift)) break;
      const double slope =
          std::clamp(found.slope - turn, std::max(found.slope / 2, kMinSlope), 1.25 * found.slope);
      const double change = std::exchange(found.slope, slope) - slope;
      found.intercept += change * mean - shift;
      if (std::abs(change) + std::abs(shift) < kTolerance) break;
    }
    return found;
  }
};

ConditionalQuantiles::Row row_from(const Json& json, const char* key) {
  const std::vector<double> values = get_numbers(json, key);
  ConditionalQuantiles::Row row{};
  require_valid_model(values.size() == row.size());
  std::ranges::copy(values, row.begin());
  return row;
}

}  // namespace

Independence Independence::fit(const Selection& events) {
  const Column& conditions = events.labels.spectators.column(events.target.independent_of);
  std::vector<double> own(events.labels.size());
  std::vector<ConditionalQuantiles::Observation> given;
  std::vector<ConditionalQuantiles::Observation> missing;
  for (size_t e = 0; e < own.size(); ++e) {
    const auto [signal, others] =
        sides_of(std::span(events.predictions.values).subspan(2 * e, 2), events.target.signal);
    own[e] = std::log(signal) - std::log(others);
    if (events.is_signal(e) || std::isnan(own[e])) continue;
    const bool is_missing = conditions.is_missing(e);
    (is_missing ? missing : given)
        .push_back({is_missing ? 0 : conditions.numbers[e], own[e], events.labels.weights[e]});
  }
  if (given.empty()) given = missing;
  if (given.empty()) refuse("no validation event is background, which data.independent_of needs.");
  const auto fit_to = [](const std::vector<ConditionalQuantiles::Observation>& observations) {
    return ConditionalQuantiles::fit(observations, kIndependenceBandwidth, kMinLogitGap);
  };
  Independence found{conditions.name, fit_to(given), {}, {}};
  for (const ConditionalQuantiles::Row& row : found.background.rows) {
    for (size_t j = 0; j < row.size(); ++j) {
      found.logits[j] += row[j] / static_cast<double>(found.background.rows.size());
    }
  }
  found.if_missing = missing.size() < kMinMissing ? found.logits : fit_to(missing).rows.front();
  for (size_t e = 0; e < own.size(); ++e) own[e] = found.map(own[e], conditions.numbers[e]);
  const auto [slope, intercept] = PlattScaling::fit(events, own);
  for (double& logit : found.logits) logit = slope * logit + intercept;
  return found;
}

Independence Independence::from_json(const Json& json, const Target& target) {
  require_valid_model(target.has_signal());
  return {json.at("column"), ConditionalQuantiles::from_json(json), row_from(json, "if_missing"),
          row_from(json, "logits")};
}

Json Independence::json() const {
  Json json = background.json();
  json["column"] = column;
  put_numbers(json, "if_missing", if_missing);
  put_numbers(json, "logits", logits);
  return json;
}

void Independence::apply(const Target& target, const Table& table, Predictions& predictions) const {
  const Column& conditions = table.column(column);
  for (size_t e = 0; e < predictions.rows(); ++e) {
    const auto row =
        std::span(predictions.values).subspan(e * predictions.width, predictions.width);
    const auto [signal, others] = sides_of(row, target.signal);
    const double logit = map(std::log(signal) - std::log(others), conditions.numbers[e]);
    const double rest = sigmoid(-logit);
    for (double& value : row) value = std::max(value, kMinProbability) / others * rest;
    row[target.signal] = sigmoid(logit);
  }
}

double Independence::map(double logit, double condition) const {
  const ConditionalQuantiles::Row row =
      std::isnan(condition) ? if_missing : background.at(condition);
  const double inside = std::min(std::max(logit, row.front()), row.back());
  return Position::among(row, logit).in(logits) + (logit - inside);
}

}  // namespace lockstep::engine
