#include "engine/preprocessing/numeric_transform.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/statistics.hpp"
#include "base/table/table.hpp"
#include "engine/models/stored_model.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "lockstep/engine/quantile_sketch.hpp"

namespace lockstep::engine {
namespace {

constexpr size_t kMaxSorted = 1 << 16;
constexpr size_t kSketchedValues = 1 << 13;
constexpr int kMinQuantileSteps = 8;
constexpr int kMaxQuantileSteps = 128;
constexpr int kValuesPerQuantileStep = 16;
constexpr double kLargestPoint = 1e300;  // The distance between two points must be finite.

// Of millions, a random one in each span and the two extremes give ranks as well as the sketch
// does.
QuantileSketch sketch_of(std::span<const double> values) {
  constexpr size_t kMinDrawn = 1 << 19;
  const auto is_present = [](double value) { return !std::isnan(value); };
  const size_t span = std::ranges::count_if(values, is_present) / kMinDrawn;
  if (span < 2) return QuantileSketch::of(values);
  const auto [low, high] = extent_of(values);
  QuantileSketch sketch = QuantileSketch::of(std::array{low, high});
  kernels::RandomSequence random(0, kernels::Stream::kSubsample);
  for (size_t first = 0; first < values.size(); first += span) {
    const size_t row = first + random.below(span);
    if (row < values.size()) sketch.add(values[row]);
  }
  return sketch;
}

// Returns the values that are not NaN in order. Of many, it returns some at evenly spaced ranks.
std::vector<double> sorted_sample(std::span<const double> values) {
  std::vector<double> sample;
  if (values.size() > kMaxSorted) {
    const QuantileTable table = sketch_of(values).table();
    for (size_t i = 0; i <= kSketchedValues; ++i) {
      sample.push_back(table.quantile(static_cast<double>(i) / kSketchedValues));
    }
    return sample;
  }
  std::ranges::copy_if(values, std::back_inserter(sample), [](double v) { return !std::isnan(v); });
  boost::sort::pdqsort_branchless(sample.begin(), sample.end(), std::less{});
  return sample;
}

double nearest_quantile(std::span<const double> sorted, double fraction) {
  return sorted[std::llround(fraction * static_cast<double>(sorted.size() - 1))];
}

// Returns the distinct values among those at `steps` + 1 evenly spaced ranks.
std::vector<double> quantiles_of(std::span<const double> sorted, int steps) {
  std::vector<double> found;
  for (int step = 0; step <= steps; ++step) {
    const double value = nearest_quantile(sorted, static_cast<double>(step) / steps);
    if (found.empty() || value > found.back()) found.push_back(value);
  }
  return found;
}

// The scaling takes the median and the interquartile range or, where that is 0, half the range.
Scaling robust_scaling(std::span<const double> sorted) {
  const double spread = nearest_quantile(sorted, 0.75) / 2 - nearest_quantile(sorted, 0.25) / 2;
  const double unit = spread > 0 ? 2 * spread : sorted.back() / 2 - sorted.front() / 2;
  return {nearest_quantile(sorted, 0.5), std::min(unit, std::numeric_limits<double>::max())};
}

// Equal values take the middle of their ranks.
void fit_normal_scores(std::span<const double> sorted, NumericTransform& map) {
  map.knots =
      quantiles_of(sorted, std::clamp(static_cast<int>(sorted.size()) / kValuesPerQuantileStep,
                                      kMinQuantileSteps, kMaxQuantileSteps));
  for (const double knot : map.knots) {
    const auto equal = std::ranges::equal_range(sorted, knot);
    const auto twice_rank = (equal.begin() - sorted.begin()) + (equal.end() - sorted.begin());
    map.scores.push_back(
        normal_quantile(static_cast<double>(twice_rank) / static_cast<double>(2 * sorted.size())));
  }
}

}  // namespace

Scaling Scaling::fit(std::span<const double> values) {
  const auto [low, high] = extent_of(values);
  // Moments are taken of values mapped to [-1, 1], whose squares neither overflow nor vanish.
  const double middle = low / 2 + high / 2;
  const double half_range = high / 2 - low / 2;
  if (!(half_range > 0)) return {.offset = low <= high ? low : 0};
  double count = 0;
  double sum = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    count += 1;
    sum += (value - middle) / half_range;
  }
  const double mean = sum / count;
  double squares = 0;
  for (const double value : values) {
    const double deviation = (value - middle) / half_range - mean;
    if (!std::isnan(value)) squares += deviation * deviation;
  }
  return {middle + mean * half_range, std::sqrt(squares / count) * half_range};
}

Bounds Bounds::around(double lowest, double highest) {
  const Bounds widest;
  return {widest.clip(lowest - kMargin), widest.clip(highest + kMargin)};
}

bool Bounds::is_consistent() const {
  return low >= Bounds().low && low <= high && high <= Bounds().high;
}

NumericTransform NumericTransform::fit(std::span<const double> values, Scaler scaler, int bins,
                                       bool is_bounded) {
  NumericTransform map{.clips_smoothly = scaler == Scaler::kRobust};
  const bool by_rank = scaler == Scaler::kRobust || scaler == Scaler::kQuantile;
  const auto [low, high] = extent_of(values);
  const bool varies = low / 2 < high / 2;
  std::vector<double> sorted;
  if (varies && (by_rank || bins > 0)) sorted = sorted_sample(values);
  // An outlier would otherwise move the offset so far that the others lose their digits.
  map.scaling = varies && by_rank ? robust_scaling(sorted) : Scaling::fit(values);
  if (map.scaling.unit == 0) return map;
  // The other scalers have limits of their own.
  if (is_bounded && !by_rank) {
    map.bounds = Bounds::around(map.scaling.apply(low), map.scaling.apply(high));
  }
  for (double& value : sorted) value = map.point_of(value);
  if (scaler == Scaler::kQuantile) fit_normal_scores(sorted, map);
  if (bins > 0) map.edges = quantiles_of(sorted, bins);
  if (map.edges.size() < 3) map.edges.clear();
  return map;
}

NumericTransform NumericTransform::from_json(const Json& json) {
  return {.scaling = {json.at("offset"), json.at("unit")},
          .bounds = {json.value("low", Bounds().low), json.value("high", Bounds().high)},
          .clips_smoothly = json.value("clips_smoothly", false),
          .knots = get_numbers(json, "knots"),
          .scores = get_numbers(json, "scores"),
          .edges = get_numbers(json, "edges"),
          .bin_means = get_numbers(json, "bin_means")};
}

Json NumericTransform::json() const {
  Json json{{"offset", scaling.offset}, {"unit", scaling.unit}};
  if (bounds != Bounds()) json.update({{"low", bounds.low}, {"high", bounds.high}});
  if (clips_smoothly) json["clips_smoothly"] = true;
  put_numbers(json, "knots", knots);
  put_numbers(json, "scores", scores);
  put_numbers(json, "edges", edges);
  put_numbers(json, "bin_means", bin_means);
  return json;
}

bool NumericTransform::is_consistent() const {
  const auto rises = [](const std::vector<double>& points) {
    return std::ranges::all_of(points, [](double one) { return std::abs(one) <= kLargestPoint; }) &&
           std::ranges::is_sorted(points);
  };
  return std::isfinite(scaling.offset) && std::isfinite(scaling.unit) && rises(knots) &&
         rises(edges) && knots.size() == scores.size() && bounds.is_consistent() &&
         (bin_means.empty() || bin_means.size() + 1 == edges.size()) &&
         std::ranges::all_of(bin_means, [](double mean) { return mean >= 0 && mean <= 1; });
}

double NumericTransform::point_of(double value) const {
  return std::clamp(scaling.apply(value), -kLargestPoint, kLargestPoint);
}

float NumericTransform::bin_mean(size_t bin) const {
  if (!bin_means.empty()) return static_cast<float>(bin_means[bin]);
  const float fraction = 1 / static_cast<float>(edges.size() - 1);
  return 1 - (static_cast<float>(bin) + 0.5F) * fraction;
}

kernels::NumberMap NumericTransform::flatten(std::vector<double>& tables) const {
  const size_t start = tables.size();
  for (const auto* part : {&knots, &scores, &edges}) {
    tables.insert(tables.end(), part->begin(), part->end());
  }
  for (size_t bin = 0; bin + 1 < edges.size(); ++bin) tables.push_back(bin_mean(bin));
  return {.offset = scaling.offset,
          .unit = scaling.unit,
          .low = bounds.low,
          .high = bounds.high,
          .clips_smoothly = clips_smoothly,
          .knots = static_cast<int>(knots.size()),
          .edges = static_cast<int>(edges.size()),
          .table = start};
}

}  // namespace lockstep::engine
