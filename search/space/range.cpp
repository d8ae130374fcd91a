// This domain is a range of numbers. Every draw is a position from 0 to 1 along the range's scale,
// rounded to the nearest step or, without steps, to a number short enough to read and retype.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text/text.hpp"
#include "search/space/domain.hpp"

namespace lockstep::search {
namespace {

constexpr int kContinuousDigits = 6;
constexpr int kExactDigits = 14;  // People type fewer, and rounding errors start later.

// Rounds `value` to as many decimals as give `magnitude` this many significant digits.
double rounded(double value, double magnitude, int digits) {
  const int decimals = digits - 1 - static_cast<int>(std::floor(std::log10(magnitude)));
  return parse_number(fmt::format("{:.{}f}", value, std::max(decimals, 0))).value_or(value) + 0.0;
}

class NumberRange final : public Domain {
 public:
  explicit NumberRange(const Range& range)
      : range_(range), step_(range.integer ? std::max(range.step, 1.0) : range.step) {
    double start = range.low;
    double end = range.high;
    if (step_ > 0) {
      // 0.3 / 0.1 falls just short of 3.
      last_ = std::floor((range.high - range.low) / step_ + (range.integer ? 0 : 1e-9));
      // The scale runs half a step past each end, so the ends are as likely as their neighbours.
      start = range.log ? std::max(start - step_ / 2, start / 2) : start - step_ / 2;
      end = range.low + (last_ + 0.5) * step_;
    }
    start_ = scaled(start);
    length_ = scaled(end) - start_;
  }

  double size() const override { return step_ > 0 ? last_ + 1 : kContinuous; }
  Value at(uint64_t index) const override { return at_step(static_cast<double>(index)); }

  DomainPointer discretised(int points) const override {
    if (range_.step > 0 || (range_.integer && !range_.log)) return nullptr;
    const double span = scaled(range_.high) - scaled(range_.low);
    std::vector<Value> values{typed(range_.low)};
    for (int i = 1; i + 1 < points; ++i) {
      values.push_back(nearest_to(unscaled(scaled(range_.low) + span * i / (points - 1))));
    }
    values.push_back(typed(range_.high));
    return make_choices(values);
  }

  Value sample(Random& random) const override { return at_position(random.uniform()); }

  Value neighbour(const Value& from, double step, Random& random) const override {
    const double value = number_of(from);
    const double move = step * random.normal();
    Value moved = at_position(reflected(position_of(value) + move));
    if (moved != from || step_ == 0) return moved;
    const double index = step_of(value);
    return at_step(index == 0 || (move > 0 && index < last_) ? index + 1 : index - 1);
  }

  std::vector<Axis> axes() const override {
    if (size() == 1) return {};
    return {{size(), true}};
  }

  Value at_point(std::span<const double> point) const override {
    return at_position(point.empty() ? 0 : point[0]);
  }

  void locate(const Value& value, std::span<double> point) const override {
    if (!point.empty()) point[0] = position_of(number_of(value));
  }

  Json json() const override {
    Json json{{"min", as_json(typed(range_.low))}, {"max", as_json(typed(range_.high))}};
    if (range_.log) json["log"] = true;
    if (range_.step > 0) json["step"] = as_json(typed(range_.step));
    return json;
  }

 private:
  double scaled(double value) const { return range_.log ? std::log(value) : value; }
  double unscaled(double value) const { return range_.log ? std::exp(value) : value; }

  double position_of(double value) const { return (scaled(value) - start_) / length_; }

  double number_of(const Value& value) const {
    return range_.integer ? static_cast<double>(std::get<int64_t>(value)) : std::get<double>(value);
  }

  Value typed(double value) const {
    return range_.integer ? Value(static_cast<int64_t>(value)) : Value(value);
  }

  Value inside(double value) const { return typed(std::clamp(value, range_.low, range_.high)); }

  double step_of(double value) const {
    return std::clamp(std::round((value - range_.low) / step_), 0.0, last_);
  }

  Value at_step(double index) const {
    const double value = range_.low + index * step_;
    if (range_.integer || index == 0) return typed(value);
    return inside(rounded(value, std::max(std::abs(range_.low), std::abs(value)), kExactDigits));
  }

  Value nearest_to(double value) const {
    if (step_ > 0) return at_step(step_of(value));
    const double span = range_.high - range_.low;
    return inside(rounded(value, range_.log ? std::min(value, span) : span, kContinuousDigits));
  }

  Value at_position(double position) const {
    return nearest_to(unscaled(start_ + position * length_));
  }

  Range range_;
  double step_;
  double last_ = 0;  // This is the index of the last step.
  double start_, length_;
};

}  // namespace

DomainPointer make_range(const Range& range) {
  if (range.low < range.high) return std::make_shared<NumberRange>(range);
  return make_choices({range.integer ? Value(static_cast<int64_t>(range.low)) : Value(range.low)});
}

}  // namespace lockstep::search
