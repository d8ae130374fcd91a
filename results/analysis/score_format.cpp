#include "results/analysis/score_format.hpp"

#include <fmt/format.h>

#include "base/text/number_format.hpp"
#include "base/text/text.hpp"

namespace lockstep {
namespace {

int power_of_ten(double size) { return static_cast<int>(std::floor(std::log10(size))); }

// Of a share such as 0.9987, the digits that count start after the nines.
int first_place(double value) {
  return power_of_ten(value == 0 || value == 1 ? 1
                                               : std::min(std::abs(value), std::abs(1 - value)));
}

std::string rounded_to(double value, int place) {
  constexpr int kMostDecimals = 9;
  constexpr double kLargestInFull = 1e15;
  const double unit = std::pow(10.0, place);
  const double rounded = std::round(value / unit) * unit + 0.0;  // and so never -0
  if (place >= -kMostDecimals && std::abs(rounded) < kLargestInFull) {
    return fmt::format("{:.{}f}", rounded, std::max(-place, 0));
  }
  return fmt::format("{:.{}g}", rounded,
                     rounded == 0 ? 1 : power_of_ten(std::abs(rounded)) - place + 1);
}

}  // namespace

ScoreFigures::ScoreFigures(Metrics test, std::string measured,
                           const std::optional<Interval>& interval)
    : test_(std::move(test)), measured_(std::move(measured)), interval_(interval) {
  constexpr double kLeastErrorWithOneDigit = 3.55;
  if (!interval) return;
  const double score = value_of(test_, measured_);
  const double nearer = std::min(score - interval->low, interval->high - score);
  const double error = nearer > 0 ? nearer : (interval->high - interval->low) / 2;
  if (!(error > 0) || !std::isfinite(error + score)) {
    interval_.reset();
    return;
  }
  place_ = power_of_ten(error / kLeastErrorWithOneDigit);
  digits_ = std::max(digits_, first_place(score) - place_ + 1);
}

std::string ScoreFigures::of(std::string_view metric, double value) const {
  if (!std::isfinite(value) || metric.ends_with("_cut") || find_named(test_, metric) == nullptr) {
    return figure(value);
  }
  if (interval_ && metric == measured_) return rounded_to(value, place_);
  return value == 0 || value == 1 ? figure(value)
                                  : rounded_to(value, first_place(value) - digits_ + 1);
}

std::string ScoreFigures::interval() const {
  if (!interval_) return "none, as the test events are too few or too alike";
  return rounded_to(interval_->low, place_) + " to " + rounded_to(interval_->high, place_);
}

}  // namespace lockstep
