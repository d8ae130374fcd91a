#include "results/analysis/score_format.hpp"

#include <fmt/format.h>

#include "base/text/number_format.hpp"
#include "base/text/text.hpp"

namespace lockstep::results {
namespace {

int power_of_ten(double size) { return static_cast<int>(std::floor(std::log10(size))); }

// Returns the power of ten of the first significant digit, which in 0.9987 comes after the nines.
int leading_exponent(double value) {
  return power_of_ten(value == 0 || value == 1 ? 1
                                               : std::min(std::abs(value), std::abs(1 - value)));
}

std::string rounded_to(double value, int exponent) {
  constexpr int kMaxDecimals = 9;
  constexpr double kMaxInFull = 1e15;
  const double unit = std::pow(10.0, exponent);
  const double rounded = std::round(value / unit) * unit + 0.0;  // Adding 0 turns -0 into 0.
  if (exponent >= -kMaxDecimals && std::abs(rounded) < kMaxInFull) {
    return fmt::format("{:.{}f}", rounded, std::max(-exponent, 0));
  }
  return fmt::format("{:.{}g}", rounded,
                     rounded == 0 ? 1 : power_of_ten(std::abs(rounded)) - exponent + 1);
}

}  // namespace

ScoreFormat::ScoreFormat(engine::Metrics test, std::string interval_metric,
                         const std::optional<Interval>& interval)
    : test_(std::move(test)), interval_metric_(std::move(interval_metric)), interval_(interval) {
  constexpr double kMinErrorWithOneDigit = 3.55;
  if (!interval) return;
  const double score = engine::value_of(test_, interval_metric_);
  const double nearer = std::min(score - interval->low, interval->high - score);
  const double error = nearer > 0 ? nearer : (interval->high - interval->low) / 2;
  if (!(error > 0) || !std::isfinite(error + score)) {
    interval_.reset();
    return;
  }
  exponent_ = power_of_ten(error / kMinErrorWithOneDigit);
  digits_ = std::max(digits_, leading_exponent(score) - exponent_ + 1);
}

std::string ScoreFormat::of(std::string_view metric, double value) const {
  if (!std::isfinite(value) || metric.ends_with("_cut") || metric == "threshold" ||
      find_named(test_, metric) == nullptr) {
    return format_number(value);
  }
  if (interval_ && metric == interval_metric_) return rounded_to(value, exponent_);
  return value == 0 || value == 1 ? format_number(value)
                                  : rounded_to(value, leading_exponent(value) - digits_ + 1);
}

std::string ScoreFormat::interval() const {
  if (!interval_) return "none, as the test events are too few or too alike";
  return rounded_to(interval_->low, exponent_) + " to " + rounded_to(interval_->high, exponent_);
}

}  // namespace lockstep::results
