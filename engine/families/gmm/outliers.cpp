#include "engine/families/gmm/outliers.hpp"

#include <fmt/format.h>

#include <set>

namespace lockstep::gmm {
namespace {

// Different values are counted, since a placeholder such as -999 may be in any number of rows.
constexpr size_t kMostStrays = 8;
constexpr size_t kRowsForEachStray = 20;
constexpr double kFarInSpans = 20;

// The furthest value on one side, and the first that is past any strays there.
template <class Order>
std::pair<double, double> outermost(const Column& column, std::span<const double> weights) {
  const size_t count = 1 + std::min(kMostStrays, weights.size() / kRowsForEachStray);
  std::set<double, Order> values;
  for (size_t row = 0; row < weights.size(); ++row) {
    const double value = column.numbers[row];
    if (weights[row] == 0) continue;
    if (values.size() == count && !Order()(value, *values.rbegin())) continue;
    values.insert(value);
    if (values.size() > count) values.erase(std::prev(values.end()));
  }
  if (values.empty()) return {0, 0};
  return {*values.begin(), *values.rbegin()};
}

}  // namespace

Names remarks_on_strays(const Sample& sample) {
  Names found;
  for (const Column& column : sample.features.columns) {
    const auto [least, low] = outermost<std::less<>>(column, sample.weights);
    const auto [most, high] = outermost<std::greater<>>(column, sample.weights);
    if (low >= high || std::max(low - least, most - high) < kFarInSpans * (high - low)) continue;
    found.push_back(fmt::format(
        "column {} has the value {:.6g}, far from the bulk between {:.3g} and {:.3g}. Components "
        "may collapse onto it, and their trials fail. Remove such rows, or transform the column.",
        quote(column.name), low - least > most - high ? least : most, low, high));
  }
  return found;
}

}  // namespace lockstep::gmm
