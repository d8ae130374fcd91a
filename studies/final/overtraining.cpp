#include "studies/final/overtraining.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>

#include "base/system/parallel.hpp"

namespace lockstep::studies {
namespace {

// Scales the weights to a sum of 1, and returns the effective number of events.
double normalise(std::vector<WeightedValue>& sample, double sign) {
  double sum = 0;
  for (const WeightedValue& point : sample) sum += point.weight;
  if (!(sum > 0)) return 0;
  double squares = 0;
  for (WeightedValue& point : sample) {
    point.weight /= sign * sum;
    squares += point.weight * point.weight;
  }
  return 1 / squares;
}

// Returns P(K > x) in Kolmogorov's distribution.
double kolmogorov_tail(double x) {
  if (x < 0.2) return 1;
  double sum = 0;
  for (int k = 30; k > 0; --k) sum = std::exp(-2.0 * k * k * x * x) - sum;
  return std::min(2 * sum, 1.0);
}

std::vector<WeightedValue> output_of(const engine::Target& target, const engine::Sample& sample,
                                     const engine::Predictions& predictions, size_t k) {
  std::vector<WeightedValue> found;
  for (size_t e = 0; e < sample.size(); ++e) {
    const size_t i = e * predictions.width + k;
    const bool regresses = target.task == engine::Task::kRegression;
    if ((!regresses && static_cast<size_t>(sample.targets[e]) != k) ||
        std::isnan(predictions.values[i])) {
      continue;
    }
    found.push_back(
        {predictions.values[i] - (regresses ? sample.targets[i] : 0), sample.weights[e]});
  }
  return found;
}

}  // namespace

std::optional<results::OvertrainingCheck> kolmogorov_smirnov(std::vector<WeightedValue> a,
                                                             std::vector<WeightedValue> b) {
  const double count_a = normalise(a, 1);
  const double count_b = normalise(b, -1);
  if (count_a == 0 || count_b == 0) return std::nullopt;
  a.insert(a.end(), b.begin(), b.end());
  boost::sort::pdqsort_branchless(
      a.begin(), a.end(),
      [](const WeightedValue& x, const WeightedValue& y) { return x.value < y.value; });
  double gap = 0;
  double widest = 0;
  for (size_t i = 0; i + 1 < a.size(); ++i) {
    gap += a[i].weight;
    if (a[i].value != a[i + 1].value) widest = std::max(widest, std::abs(gap));
  }
  const double scale = std::sqrt(count_a * count_b / (count_a + count_b));
  return results::OvertrainingCheck{.distance = widest, .p_value = kolmogorov_tail(scale * widest)};
}

std::vector<results::OvertrainingCheck> check_overtraining(const engine::Target& target,
                                                           const engine::Sample& train,
                                                           const engine::Predictions& on_train,
                                                           const engine::Sample& test,
                                                           const engine::Predictions& on_test) {
  const Names& outputs = target.task == engine::Task::kRegression ? target.columns : target.classes;
  constexpr size_t kSortingWork = 256;  // in bytes of equivalent work
  std::vector<std::optional<results::OvertrainingCheck>> found(outputs.size());
  in_parallel(outputs.size(), (train.size() + test.size()) * kSortingWork, [&](size_t k) {
    found[k] = kolmogorov_smirnov(output_of(target, train, on_train, k),
                                  output_of(target, test, on_test, k));
  });
  std::vector<results::OvertrainingCheck> checks;
  for (size_t k = 0; k < outputs.size(); ++k) {
    const std::optional<results::OvertrainingCheck>& check = found[k];
    if (check) checks.push_back({outputs[k], check->distance, check->p_value});
  }
  return checks;
}

}  // namespace lockstep::studies
