#include "engine/calibration/intervals.hpp"

#include <Eigen/Cholesky>
#include <nlohmann/json.hpp>

#include "base/statistics.hpp"
#include "engine/models/ensemble.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine {
namespace {

constexpr double kIntervalBandwidth = 1.2;

Eigen::VectorXd powers_of(double x, Eigen::Index count) {
  Eigen::VectorXd powers = Eigen::VectorXd::Ones(count);
  for (Eigen::Index i = 1; i < count; ++i) powers[i] = powers[i - 1] * x;
  return powers;
}

}  // namespace

Intervals Intervals::from_json(const Json& json, const Target& target) {
  Intervals read;
  for (const Json& one : json.at("targets")) {
    read.targets.push_back(
        {ConditionalQuantiles::from_json(one), one.at("is_whole"), one.at("is_positive")});
  }
  require_valid_model(target.task == Task::kRegression &&
                      read.targets.size() == target.columns.size());
  if (!json.contains("spread")) return read;
  read.spread = Ensemble::from_json(json.at("spread"));
  require_valid_model(read.spread->target().task == Task::kRegression &&
                      read.spread->target().columns == target.columns);
  return read;
}

Json Intervals::json() const {
  Json json;
  for (const auto& [errors, is_whole, is_positive] : targets) {
    json["targets"].push_back(errors.json());
    json["targets"].back().update({{"is_whole", is_whole}, {"is_positive", is_positive}});
  }
  if (spread != nullptr) json["spread"] = spread->json();
  return json;
}

Predictions Intervals::quantiles(const Predictions& predictions, const Predictions& spreads,
                                 double level) const {
  Predictions found = predictions;
  for (size_t k = 0; k < targets.size(); ++k) {
    const auto& [errors, is_whole, is_positive] = targets[k];
    const std::vector<double> curve = errors.curve(level);
    for (size_t i = k; i < found.values.size(); i += targets.size()) {
      double& value = found.values[i];
      value += (spreads.values.empty() ? 1 : spreads.values[i]) *
               Position::among(errors.knots, value).in(curve);
      if (is_whole) value = std::floor(value + 0.5);
      if (is_positive && value < 0) value = 0;
    }
  }
  return found;
}

IntervalFitter::IntervalFitter(const Sample& labels, const Predictions& predictions)
    : labels_(labels), predictions_(predictions) {
  for (size_t k = 0; k < predictions.width; ++k) trends_.push_back(trend_of(k));
}

// The logarithm of the errors' mean size is a polynomial in the predictions' normal scores. That
// reaches the largest and the smallest predictions, where a window would see only one side.
IntervalFitter::Trend IntervalFitter::trend_of(size_t target) const {
  constexpr size_t kMinBinEvents = 40;
  constexpr size_t kMaxBins = 40;
  constexpr double kMinFraction = 1e-3;
  constexpr int kKnotsOnEachSide = 15;
  constexpr double kKnotStep = 0.2;
  const size_t count = labels_.size();
  std::vector<std::pair<double, double>> sorted;
  sorted.reserve(count);
  double mean = std::numeric_limits<double>::min() / kMinFraction;
  for (size_t i = target; i < predictions_.values.size(); i += predictions_.width) {
    const double prediction = predictions_.values[i];
    sorted.emplace_back(prediction, std::abs(labels_.targets[i] - prediction));
    mean += sorted.back().second / static_cast<double>(count);
  }
  std::ranges::stable_sort(sorted, {}, &std::pair<double, double>::first);

  const size_t bins = std::clamp<size_t>(count / kMinBinEvents, 1, kMaxBins);
  const auto terms = static_cast<Eigen::Index>(std::min(std::sqrt(bins + 1.0), 4.0));
  Eigen::MatrixXd products = Eigen::MatrixXd::Zero(terms, terms);
  Eigen::VectorXd moments = Eigen::VectorXd::Zero(terms);
  for (size_t bin = 0; bin < bins; ++bin) {
    const size_t begin = bin * count / bins;
    const auto own = std::span(sorted).subspan(begin, (bin + 1) * count / bins - begin);
    double size = kMinFraction * mean;
    for (const auto& [prediction, error] : own) size += error / static_cast<double>(own.size());
    const double rank = (static_cast<double>(bin) + 0.5) / static_cast<double>(bins);
    const Eigen::VectorXd powers = powers_of(normal_quantile(rank), terms);
    products += powers * powers.transpose();
    moments += powers * std::log(size);
  }
  const Eigen::VectorXd coefficients = products.ldlt().solve(moments);

  // The polynomial is held beyond the middle of the outer halves of the first and the last bin.
  const double reach = -normal_quantile(0.25 / static_cast<double>(bins));
  Trend trend;
  for (int i = -kKnotsOnEachSide; i <= kKnotsOnEachSide; ++i) {
    const double score = std::clamp(kKnotStep * i, -reach, reach);
    const double knot =
        sorted[static_cast<size_t>(normal_cdf(score) * static_cast<double>(count))].first;
    if (!trend.knots.empty() && knot <= trend.knots.back()) continue;
    trend.knots.push_back(knot);
    trend.sizes.push_back(std::exp(coefficients.dot(powers_of(score, terms))));
  }
  return trend;
}

double IntervalFitter::relative_error(size_t index) const {
  const Trend& trend = trends_[index % trends_.size()];
  const double prediction = predictions_.values[index];
  return (labels_.targets[index] - prediction) /
         Position::among(trend.knots, prediction).in(trend.sizes);
}

std::vector<double> IntervalFitter::relative_sizes() const {
  std::vector<double> sizes(predictions_.values.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::abs(relative_error(i));
  return sizes;
}

Intervals IntervalFitter::fit(const Predictions& spreads) const {
  Intervals found;
  for (size_t k = 0; k < trends_.size(); ++k) {
    Intervals::OfTarget own{{trends_[k].knots}, true, true};
    std::vector<ConditionalQuantiles::Observation> errors;
    errors.reserve(labels_.size());
    for (size_t e = 0; e < labels_.size(); ++e) {
      const size_t i = e * trends_.size() + k;
      errors.push_back({predictions_.values[i],
                        relative_error(i) / (spreads.values.empty() ? 1 : spreads.values[i]),
                        labels_.weights[e]});
      own.is_whole &= labels_.targets[i] == std::floor(labels_.targets[i]);
      own.is_positive &= labels_.targets[i] >= 0;
    }
    const auto relative = ConditionalQuantiles::fit(std::move(errors), kIntervalBandwidth, 0);
    for (size_t knot = 0; knot < own.errors.knots.size(); ++knot) {
      for (double& error : own.errors.rows.emplace_back(relative.at(own.errors.knots[knot]))) {
        error *= trends_[k].sizes[knot];
      }
    }
    found.targets.push_back(std::move(own));
  }
  return found;
}

}  // namespace lockstep::engine
