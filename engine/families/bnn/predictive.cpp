#include "engine/families/bnn/predictive.hpp"

#include <algorithm>

#include "base/statistics.hpp"

namespace lockstep::engine::bnn {

Moments Moments::of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  for (const double value : values) sum += value;
  const double mean = sum / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

double NormalMixture::cdf(double value) const {
  double sum = 0;
  for (size_t i = 0; i < means.size(); ++i) sum += normal_cdf((value - means[i]) / sds[i]);
  return sum / static_cast<double>(means.size());
}

// The quantile lies among the components' own. Newton's method finds it, and bisection takes over
// when a step would leave the shrinking bracket.
double NormalMixture::quantile(double level) const {
  constexpr int kMaxSteps = 100;
  constexpr double kTolerance = 1e-9;  // It is relative to the first bracket.
  const double z = normal_quantile(level);
  const auto count = static_cast<double>(means.size());
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double value = 0;
  for (size_t i = 0; i < means.size(); ++i) {
    const double own = means[i] + z * sds[i];
    low = std::min(low, own);
    high = std::max(high, own);
    value += own / count;
  }
  const double tolerance = kTolerance * (high - low);
  for (int step = 0; step < kMaxSteps && high - low > tolerance; ++step) {
    double density = 0;
    for (size_t i = 0; i < means.size(); ++i) {
      density += normal_density((value - means[i]) / sds[i]) / sds[i] / count;
    }
    const double excess = cdf(value) - level;
    (excess > 0 ? high : low) = value;
    const double next = value - excess / density;
    if (std::abs(next - value) <= tolerance) return next;
    value = next > low && next < high ? next : (low + high) / 2;
  }
  return value;
}

void NormalMixture::add_log_densities(double value, std::span<double> sums) const {
  for (size_t i = 0; i < means.size(); ++i) {
    const double z = (value - means[i]) / sds[i];
    sums[i] += std::log(normal_density(0) / sds[i]) - z * z / 2;
  }
}

double log_mean_exp(std::span<const double> logarithms) {
  const double top = std::ranges::max(logarithms);
  double sum = 0;
  for (const double logarithm : logarithms) sum += std::exp(logarithm - top);
  return top + std::log(sum / static_cast<double>(logarithms.size()));
}

void softmax_each_draw(std::span<double> logits, size_t draws) {
  for (size_t draw = 0; draw < draws; ++draw) {
    double top = -HUGE_VAL;
    for (size_t i = draw; i < logits.size(); i += draws) top = std::max(top, logits[i]);
    double total = 0;
    for (size_t i = draw; i < logits.size(); i += draws) {
      total += logits[i] = std::exp(logits[i] - top);
    }
    for (size_t i = draw; i < logits.size(); i += draws) logits[i] /= total;
  }
}

}  // namespace lockstep::engine::bnn
