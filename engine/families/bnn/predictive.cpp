#include "engine/families/bnn/predictive.hpp"

#include <algorithm>
#include <map>

#include "base/statistics.hpp"

namespace lockstep::engine::bnn {
namespace {

using kernels::NoiseShape;

// A StandardNoise is a normal distribution, or with degrees of freedom Student's.
class StandardNoise {
 public:
  explicit StandardNoise(const NoiseMixture& mixture)
      : degrees_(mixture.shape == NoiseShape::kStudent ? mixture.degrees : 0),
        peak_(degrees_ == 0 ? normal_density(0)
                            : std::tgamma((degrees_ + 1) / 2.0) / std::tgamma(degrees_ / 2.0) /
                                  std::sqrt(degrees_ * std::numbers::pi)) {}

  double peak() const { return peak_; }
  double log_over_peak(double z) const {
    return degrees_ == 0 ? -z * z / 2 : -(degrees_ + 1) / 2.0 * std::log1p(z * z / degrees_);
  }

  struct Point {
    double cdf, density;
  };

  // Student's is a finite series for whole degrees (Abramowitz and Stegun, 26.7.3 and 26.7.4).
  Point at(double z) const {
    if (degrees_ == 0) return {normal_cdf(z), normal_density(z)};
    const double inverse = 1 / std::sqrt(degrees_ + z * z);
    const double cosine = std::sqrt(degrees_) * inverse;
    const bool is_odd = degrees_ % 2 == 1;
    double power = is_odd ? cosine : 1;
    double coefficient = 1;
    double sum = 0;
    for (int k = degrees_ % 2 + 2; k <= degrees_; k += 2) {
      sum += coefficient * power * z * inverse;
      coefficient *= (k - 1.0) / k;
      power *= cosine * cosine;
    }
    return {
        0.5 + (is_odd ? (std::atan2(z, std::sqrt(degrees_)) + sum) / std::numbers::pi : sum / 2),
        peak_ * power * cosine};
  }

  // A table's rows ask for the same few levels, and Student's quantile is slow.
  double quantile(double level) const {
    if (degrees_ == 0) return normal_quantile(level);
    thread_local std::map<std::pair<int, double>, double> known;
    const auto [entry, is_new] = known.try_emplace({degrees_, level});
    if (is_new) entry->second = student_quantile(level, degrees_);
    return entry->second;
  }

 private:
  int degrees_;
  double peak_;
};

bool is_logarithmic(const NoiseMixture& mixture) { return mixture.shape == NoiseShape::kLogNormal; }

// Returns the components' centres, for the value or its logarithm.
std::vector<double> centres_of(const NoiseMixture& mixture) {
  std::vector<double> centres(mixture.means.begin(), mixture.means.end());
  for (size_t i = 0; i < centres.size() && is_logarithmic(mixture); ++i) {
    centres[i] = std::log(centres[i]) - mixture.scales[i] * mixture.scales[i] / 2;
  }
  return centres;
}

StandardNoise::Point mixture_at(double value, const StandardNoise& noise,
                                std::span<const double> centres, std::span<const double> scales) {
  StandardNoise::Point sum{};
  for (size_t i = 0; i < centres.size(); ++i) {
    const double inverse = 1 / scales[i];
    const auto [cdf, density] = noise.at((value - centres[i]) * inverse);
    sum = {sum.cdf + cdf, sum.density + density * inverse};
  }
  const auto count = static_cast<double>(centres.size());
  return {sum.cdf / count, sum.density / count};
}

}  // namespace

Moments Moments::of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  for (const double value : values) sum += value;
  const double mean = sum / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

double NoiseMixture::noise_variance() const {
  const double factor = shape == NoiseShape::kStudent ? degrees / (degrees - 2.0) : 1;
  double sum = 0;
  for (size_t i = 0; i < means.size(); ++i) {
    const double square = scales[i] * scales[i];
    sum += is_logarithmic(*this) ? means[i] * means[i] * std::expm1(square) : factor * square;
  }
  return sum / static_cast<double>(means.size());
}

double NoiseMixture::cdf(double value) const {
  if (is_logarithmic(*this) && value <= 0) return 0;
  return mixture_at(is_logarithmic(*this) ? std::log(value) : value, StandardNoise(*this),
                    centres_of(*this), scales)
      .cdf;
}

// The quantile lies among the components' own. Newton's method finds it, and bisection takes over
// when a step would leave the shrinking bracket.
double NoiseMixture::quantile(double level) const {
  constexpr int kMaxSteps = 100;
  // It is relative to the first bracket. Newton's last step leaves about its square.
  constexpr double kTolerance = 1e-6;
  const StandardNoise noise(*this);
  const std::vector<double> centres = centres_of(*this);
  const double z = noise.quantile(level);
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double value = 0;
  for (size_t i = 0; i < centres.size(); ++i) {
    const double own = centres[i] + z * scales[i];
    low = std::min(low, own);
    high = std::max(high, own);
    value += own / static_cast<double>(centres.size());
  }
  const double tolerance = kTolerance * (high - low);
  for (int step = 0; step < kMaxSteps && high - low > tolerance; ++step) {
    const auto [below, density] = mixture_at(value, noise, centres, scales);
    (below > level ? high : low) = value;
    const double change = (level - below) / density;
    value += change;
    if (std::abs(change) <= tolerance) break;
    value = value > low && value < high ? value : (low + high) / 2;  // A NaN is bisected too.
  }
  return is_logarithmic(*this) ? std::exp(value) : value;
}

void NoiseMixture::add_log_densities(double value, std::span<double> sums) const {
  const StandardNoise noise(*this);
  const std::vector<double> centres = centres_of(*this);
  double peak = noise.peak();
  if (is_logarithmic(*this)) {
    peak = value > 0 ? peak / value : 0;
    value = value > 0 ? std::log(value) : 0;
  }
  for (size_t i = 0; i < centres.size(); ++i) {
    sums[i] += std::log(peak / scales[i]) + noise.log_over_peak((value - centres[i]) / scales[i]);
  }
}

double log_mean_exp(std::span<const double> logarithms) {
  const double top = std::ranges::max(logarithms);
  if (std::isinf(top)) return top;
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
