#include "tests/support/reference/metrics.hpp"

#include <functional>

namespace lockstep::test {
namespace {

// Returns the weighted mean of value(event) over the events that pass(event).
template <class Pass, class Quantity>
double mean_where(const engine::Sample& sample, Pass pass, Quantity value) {
  double sum = 0;
  double weight = 0;
  for (size_t e = 0; e < sample.size(); ++e) {
    if (!pass(e)) continue;
    sum += sample.weights[e] * static_cast<double>(value(e));
    weight += sample.weights[e];
  }
  return sum / weight;
}

template <class Quantity>
double mean(const engine::Sample& sample, Quantity value) {
  return mean_where(
      sample, [](size_t) { return true; }, value);
}

engine::Metrics of_classes(const engine::Target& target, const engine::Sample& truth,
                           const Table& predictions) {
  const auto label = [&](size_t e) { return static_cast<int>(truth.targets[e]); };
  const auto p = [&](int k, size_t e) { return predictions.columns[k + 1].numbers[e]; };
  const auto right = [&](size_t e) {
    return predictions.columns[0].text(e) == target.classes[label(e)];
  };
  const auto classes = static_cast<int>(target.classes.size());
  double recall = 0;
  double auc = 0;
  double precision = 0;
  for (int k = 0; k < classes; ++k) {
    const auto is_signal = [&](size_t e) { return label(e) == k; };
    recall += mean_where(truth, is_signal, right) / classes;
    if (target.is_binary() && k != target.signal) continue;
    const double fraction = target.is_binary() ? 1 : 1.0 / classes;
    auc += fraction * mean_where(truth, is_signal, [&](size_t s) {
             return mean_where(truth, std::not_fn(is_signal), [&](size_t b) {
               return p(k, s) == p(k, b) ? 0.5 : static_cast<double>(p(k, s) > p(k, b));
             });
           });
    precision += fraction * mean_where(truth, is_signal, [&](size_t s) {
                   return mean_where(
                       truth, [&](size_t e) { return p(k, e) >= p(k, s); }, is_signal);
                 });
  }
  return {{"log_loss", mean(truth, [&](size_t e) { return -std::log(p(label(e), e)); })},
          {"accuracy", mean(truth, right)},
          {"balanced_accuracy", recall},
          {"auc", auc},
          {"average_precision", precision}};
}

engine::Metrics of_quantities(const engine::RegressionGoal& goal, const engine::Sample& truth,
                              const Table& predictions) {
  const size_t width = predictions.columns.size();
  const double fraction = 1 / static_cast<double>(width);
  engine::Metrics metrics{{"rmse", 0}, {"mae", 0}, {"r2", 0}};
  for (size_t k = 0; k < width; ++k) {
    const auto y = [&](size_t e) { return truth.targets[e * width + k]; };
    const auto error = [&](size_t e) { return predictions.columns[k].numbers[e] - y(e); };
    const double centre = mean(truth, y);
    const double variance = mean(truth, [&](size_t e) { return std::pow(y(e) - centre, 2); });
    const double squared = mean(truth, [&](size_t e) { return std::pow(error(e), 2); });
    metrics[0].value += fraction * std::sqrt(squared);
    metrics[1].value += fraction * mean(truth, [&](size_t e) { return std::abs(error(e)); });
    metrics[2].value += fraction * (1 - squared / variance);
  }
  const auto mean_loss = [&](const char* name) {
    double sum = 0;
    for (size_t k = 0; k < width; ++k) {
      sum +=
          fraction * mean(truth, [&](size_t e) {
            return reference_loss(name, goal.quantile.value_or(0),
                                  predictions.columns[k].numbers[e], truth.targets[e * width + k]);
          });
    }
    return sum;
  };
  if (goal.quantile) metrics.push_back({"quantile_loss", mean_loss("quantile")});
  if (goal.is_positive) {
    metrics.push_back({"poisson_deviance", 2 * mean_loss("poisson")});
    metrics.push_back({"tweedie_deviance", 2 * mean_loss("tweedie")});
  }
  return metrics;
}

}  // namespace

double reference_loss(std::string_view name, double quantile, double p, double y) {
  if (name == "absolute_error") return std::abs(y - p);
  if (name == "quantile") return std::max(quantile * (y - p), (quantile - 1) * (y - p));
  if (name == "poisson") return (y > 0 ? y * std::log(y / p) : 0) - y + p;
  if (name == "tweedie") return -4 * std::sqrt(y) + 2 * y / std::sqrt(p) + 2 * std::sqrt(p);
  return std::pow(p - y, 2) / 2;
}

engine::Metrics reference_metrics(const engine::Target& target, const engine::Sample& truth,
                                  const Table& predictions) {
  return target.task == engine::Task::kRegression
             ? of_quantities(target.regression, truth, predictions)
             : of_classes(target, truth, predictions);
}

}  // namespace lockstep::test
