// The fit goes outwards from the median. Each level adds to the one before it the step that leaves
// the right weight beyond it, in a window around each knot. Windows widen as the tail thins, so a
// far quantile follows the nearer ones where it has too few observations of its own.
#include "engine/calibration/conditional_quantiles.hpp"

#include <nlohmann/json.hpp>

#include "base/statistics.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine {
namespace {

using Observation = ConditionalQuantiles::Observation;

constexpr double kMinHalfWidth = 0.015;  // It bounds the knots, of which a window holds three.
constexpr double kMinTailEvents = 2;     // Levels with fewer effective events are extrapolated.

class QuantileFit {
 public:
  QuantileFit(std::vector<Observation> observations, double bandwidth, double min_gap)
      : all_(std::move(observations)), bandwidth_(bandwidth), min_gap_(min_gap) {
    std::ranges::stable_sort(all_, {}, &Observation::condition);
    double squares = 0;
    for (const Observation& one : all_) {
      weight_before_.push_back(weight_before_.back() + one.weight);
      squares += one.weight * one.weight;
    }
    effective_ = std::fmax(weight_before_.back() * weight_before_.back() / squares, 1);
    const auto count = std::max<size_t>(std::lround(1.5 / half_width(0.5)), 1);
    for (size_t k = 0; k < count; ++k) {
      const double condition = all_[(2 * k + 1) * all_.size() / (2 * count)].condition;
      if (k == 0 || condition > fit_.knots.back()) fit_.knots.push_back(condition);
    }
    fit_.rows.resize(fit_.knots.size());
  }

  ConditionalQuantiles run() && {
    std::vector<Excess> excesses;
    excesses.reserve(all_.size());
    for (size_t i = 0; i < all_.size(); ++i) excesses.push_back({i, all_[i].value});
    const std::vector<double> medians = steps_leaving(0.5, excesses, -HUGE_VAL);
    subtract(medians, excesses);
    for (size_t k = 0; k < medians.size(); ++k) fit_.rows[k][kMedian] = medians[k];
    fit_tail(1, excesses);
    for (Excess& one : excesses) one.value = -one.value;
    fit_tail(-1, excesses);
    return std::move(fit_);
  }

 private:
  static constexpr size_t kMedian = ConditionalQuantiles::kMedian;

  // An observation lies this far beyond the latest level.
  struct Excess {
    size_t index;
    double value;
  };

  double half_width(double tail) const {
    return std::max(bandwidth_ / std::cbrt(effective_ * tail), kMinHalfWidth);
  }

  // Returns a range of the observations. Equal conditions are all in it, or none of them.
  std::pair<size_t, size_t> window(double knot, double tail) const {
    const auto ties = [&](double condition) {
      const auto found = std::ranges::equal_range(all_, condition, {}, &Observation::condition);
      return std::pair<size_t, size_t>(found.begin() - all_.begin(), found.end() - all_.begin());
    };
    const auto [begin, end] = ties(knot);
    const auto reach = static_cast<size_t>(half_width(tail) * static_cast<double>(all_.size()));
    const size_t middle = (begin + end) / 2;
    return {ties(all_[middle - std::min(middle, reach)].condition).first,
            ties(all_[std::min(middle + reach, all_.size() - 1)].condition).second};
  }

  // Returns, for each knot, the excess beyond which this fraction of its window's weight lies.
  std::vector<double> steps_leaving(double tail, std::span<const Excess> excesses,
                                    double least) const {
    std::vector<double> steps;
    steps.reserve(fit_.knots.size());
    for (const double knot : fit_.knots) {
      const auto [begin, end] = window(knot, tail);
      std::vector<Excess> near(std::ranges::lower_bound(excesses, begin, {}, &Excess::index),
                               std::ranges::lower_bound(excesses, end, {}, &Excess::index));
      const double wanted = tail * (weight_before_[end] - weight_before_[begin]);
      steps.push_back(near.empty() ? least : std::max(excess_leaving(wanted, near), least));
    }
    return steps;
  }

  // It halves the range until one observation is left, which takes linear time.
  double excess_leaving(double wanted, std::span<Excess> near) const {
    while (near.size() > 1) {
      const size_t half = near.size() / 2;
      std::ranges::nth_element(near, near.begin() + std::ssize(near) / 2 - 1, std::greater{},
                               &Excess::value);
      double weight = 0;
      for (const Excess& one : near.first(half)) weight += all_[one.index].weight;
      const bool is_enough = weight + std::abs(weight) / static_cast<double>(2 * half) > wanted;
      near = is_enough ? near.first(half) : near.subspan(half);
      if (!is_enough) wanted -= weight;
    }
    return near.front().value;
  }

  void subtract(std::span<const double> steps, std::span<Excess> excesses) const {
    for (Excess& one : excesses) {
      one.value -= Position::among(fit_.knots, all_[one.index].condition).in(steps);
    }
  }

  // A level without enough events goes on at the slope of the last standard deviation.
  void fit_tail(int sign, std::vector<Excess> excesses) {
    constexpr size_t kSlopeLevels = 4;
    const auto level = [&](size_t steps) { return sign > 0 ? kMedian + steps : kMedian - steps; };
    double largest = min_gap_;
    for (const Excess& one : excesses) largest = std::max(largest, std::abs(one.value));
    size_t fitted = 0;
    for (size_t j = 1; j <= kMedian; ++j) {
      const double tail = normal_cdf(-ConditionalQuantiles::kStep * static_cast<double>(j));
      std::vector<double> steps(fit_.knots.size(), ConditionalQuantiles::kStep * largest);
      if (effective_ * tail >= kMinTailEvents) {
        std::erase_if(excesses, [](const Excess& one) { return one.value < 0; });
        steps = steps_leaving(tail, excesses, min_gap_);
        subtract(steps, excesses);
        fitted = j;
      }
      const size_t span = std::min(fitted, kSlopeLevels);
      for (size_t k = 0; k < steps.size(); ++k) {
        ConditionalQuantiles::Row& row = fit_.rows[k];
        if (j > fitted && span > 0) {
          steps[k] =
              std::abs(row[level(fitted)] - row[level(fitted - span)]) / static_cast<double>(span);
        }
        row[level(j)] = row[level(j - 1)] + sign * steps[k];
      }
    }
  }

  std::vector<Observation> all_;
  std::vector<double> weight_before_{0};
  double bandwidth_, min_gap_;
  double effective_ = 1;
  ConditionalQuantiles fit_;
};

}  // namespace

Position Position::among(std::span<const double> points, double value) {
  const size_t above = std::ranges::upper_bound(points, value) - points.begin();
  if (above == 0) return {};
  if (above == points.size()) return {above - 1, above - 1};
  return {above - 1, above, (value - points[above - 1]) / (points[above] - points[above - 1])};
}

ConditionalQuantiles ConditionalQuantiles::fit(std::vector<Observation> observations,
                                               double bandwidth, double min_gap) {
  return QuantileFit(std::move(observations), bandwidth, min_gap).run();
}

ConditionalQuantiles ConditionalQuantiles::from_json(const Json& json) {
  ConditionalQuantiles read{get_numbers(json, "knots")};
  const std::vector<double> values = get_numbers(json, "quantiles");
  require_valid_model(!read.knots.empty() && values.size() == read.knots.size() * kLevels);
  for (size_t start = 0; start < values.size(); start += kLevels) {
    std::copy_n(&values[start], kLevels, read.rows.emplace_back().begin());
  }
  return read;
}

std::vector<double> ConditionalQuantiles::table() const {
  std::vector<double> values;
  for (const Row& row : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

Json ConditionalQuantiles::json() const {
  Json json;
  put_numbers(json, "knots", knots);
  put_numbers(json, "quantiles", table());
  return json;
}

ConditionalQuantiles::Row ConditionalQuantiles::at(double condition) const {
  const auto [below, above, fraction] = Position::among(knots, condition);
  Row row = rows[below];
  for (size_t j = 0; j < kLevels; ++j) row[j] += fraction * (rows[above][j] - row[j]);
  return row;
}

std::vector<double> ConditionalQuantiles::curve(double level) const {
  const double index = std::clamp(kMedian + normal_quantile(level) / kStep, 0.0, kLevels - 1.0);
  const size_t below = std::min(static_cast<size_t>(index), kLevels - 2);
  const Position position{below, below + 1, index - static_cast<double>(below)};
  std::vector<double> values;
  values.reserve(rows.size());
  for (const Row& row : rows) values.push_back(position.in(row));
  return values;
}

}  // namespace lockstep::engine
