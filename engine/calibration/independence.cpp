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

std::vector<double> logits_of(const Selection& events) {
  std::vector<double> logits(events.labels.size());
  for (size_t e = 0; e < logits.size(); ++e) {
    const auto [signal, others] =
        sides_of(std::span(events.predictions.values).subspan(2 * e, 2), events.target.signal);
    logits[e] = std::log(signal) - std::log(others);
  }
  return logits;
}

ConditionalQuantiles::Row mean_row(const ConditionalQuantiles& quantiles) {
  ConditionalQuantiles::Row mean{};
  for (const ConditionalQuantiles::Row& row : quantiles.rows) {
    for (size_t j = 0; j < row.size(); ++j) {
      mean[j] += row[j] / static_cast<double>(quantiles.rows.size());
    }
  }
  return mean;
}

// Returns nothing if no background event has a prediction.
std::optional<Independence::Background> fit_background(const Selection& events) {
  const Column& conditions = events.labels.spectators.column(events.target.independent_of);
  const std::vector<double> own = logits_of(events);
  std::vector<ConditionalQuantiles::Observation> given;
  std::vector<ConditionalQuantiles::Observation> missing;
  for (size_t e = 0; e < own.size(); ++e) {
    if (events.is_signal(e) || std::isnan(own[e])) continue;
    const bool is_missing = conditions.is_missing(e);
    (is_missing ? missing : given)
        .push_back({is_missing ? 0 : conditions.numbers[e], own[e], events.labels.weights[e]});
  }
  if (given.empty()) given = missing;
  if (given.empty()) return std::nullopt;
  const auto fit_to = [](const std::vector<ConditionalQuantiles::Observation>& observations) {
    return ConditionalQuantiles::fit(observations, kIndependenceBandwidth, kMinLogitGap);
  };
  Independence::Background found{fit_to(given), {}};
  found.if_missing =
      missing.size() < kMinMissing ? mean_row(found.given) : fit_to(missing).rows.front();
  return found;
}

// It works outwards from the median, which the most events determine.
void keep_rising(ConditionalQuantiles::Row& row) {
  constexpr size_t kMedian = ConditionalQuantiles::kMedian;
  for (size_t j = 1; j <= kMedian; ++j) {
    row[kMedian + j] = std::max(row[kMedian + j], row[kMedian + j - 1] + kMinLogitGap);
    row[kMedian - j] = std::min(row[kMedian - j], row[kMedian - j + 1] - kMinLogitGap);
  }
}

}  // namespace

Independence::Background Independence::Background::from_json(const Json& json) {
  return {ConditionalQuantiles::from_json(json), row_from(json, "if_missing")};
}

Json Independence::Background::json() const {
  Json json = given.json();
  put_numbers(json, "if_missing", if_missing);
  return json;
}

ConditionalQuantiles::Row Independence::Background::at(double condition) const {
  return std::isnan(condition) ? if_missing : given.at(condition);
}

Independence Independence::fit(const Selection& events) {
  const std::optional<Background> background = fit_background(events);
  if (!background) refuse("no validation event is background, which data.independent_of needs.");
  Independence found{events.target.independent_of, *background, {}, mean_row(background->given)};
  const Column& conditions = events.labels.spectators.column(found.column);
  std::vector<double> own = logits_of(events);
  for (size_t e = 0; e < own.size(); ++e) {
    own[e] = found.map(own[e], background->at(conditions.numbers[e]));
  }
  const auto [slope, intercept] = PlattScaling::fit(events, own);
  for (double& logit : found.logits) logit = slope * logit + intercept;
  return found;
}

void Independence::fit_mean(const Target& target, const Sample& events,
                            std::span<const Predictions> by_fold, const Predictions& mean) {
  // Validation mixes the folds' predictions. Each rotation of the folds over the events does too.
  std::vector<Predictions> compared(by_fold.size(), mean);
  for (size_t rotation = 0; rotation < by_fold.size(); ++rotation) {
    for (size_t i = 0; i < mean.values.size(); ++i) {
      compared[rotation].values[i] =
          by_fold[(i / mean.width + rotation) % by_fold.size()].values[i];
    }
  }
  compared.push_back(mean);
  Background shifted = of_fold;
  for (const Predictions& predictions : compared) {
    const std::optional<Background> seen =
        fit_background(Selection::of(target, events, predictions));
    if (!seen) return;
    const double factor =
        &predictions == &compared.back() ? 1 : -1 / static_cast<double>(by_fold.size());
    const auto shift = [&](ConditionalQuantiles::Row& row, double condition) {
      std::ranges::transform(row, seen->at(condition), row.begin(),
                             [&](double own, double other) { return own + factor * other; });
    };
    for (size_t k = 0; k < shifted.given.rows.size(); ++k) {
      shift(shifted.given.rows[k], shifted.given.knots[k]);
    }
    shift(shifted.if_missing, NAN);
  }
  std::ranges::for_each(shifted.given.rows, keep_rising);
  keep_rising(shifted.if_missing);
  of_mean = std::move(shifted);
}

Independence Independence::from_json(const Json& json, const Target& target) {
  require_valid_model(target.has_signal());
  Independence read{json.at("column"), Background::from_json(json), {}, row_from(json, "logits")};
  if (json.contains("of_mean")) read.of_mean = Background::from_json(json.at("of_mean"));
  return read;
}

Json Independence::json() const {
  Json json = of_fold.json();
  json["column"] = column;
  put_numbers(json, "logits", logits);
  if (of_mean) json["of_mean"] = of_mean->json();
  return json;
}

void Independence::apply(const Target& target, const Table& table, Predictions& predictions,
                         std::span<const int> folds) const {
  const Column& conditions = table.column(column);
  for (size_t e = 0; e < predictions.rows(); ++e) {
    const auto row =
        std::span(predictions.values).subspan(e * predictions.width, predictions.width);
    const auto [signal, others] = sides_of(row, target.signal);
    const Background& background = folds.empty() || folds[e] < 0 ? of_new_events() : of_fold;
    const double logit =
        map(std::log(signal) - std::log(others), background.at(conditions.numbers[e]));
    const double rest = sigmoid(-logit);
    for (double& value : row) value = std::max(value, kMinProbability) / others * rest;
    row[target.signal] = sigmoid(logit);
  }
}

double Independence::map(double logit, const ConditionalQuantiles::Row& background) const {
  const double inside = std::min(std::max(logit, background.front()), background.back());
  return Position::among(background, logit).in(logits) + (logit - inside);
}

}  // namespace lockstep::engine
