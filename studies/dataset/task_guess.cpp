#include "studies/dataset/task_guess.hpp"

#include <cmath>
#include <map>

#include "base/text/text.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kMaxGuessedClasses = 20;
// Among so many values, a lone one is a tail and no typo, and an order is unlikely to be chance.
constexpr size_t kManyValues = 5;

using RowsByValue = std::map<double, size_t>;

// Counts and ratings have no gaps, and grow rarer on each side of their commonest value.
bool has_shape_of_counts(const RowsByValue& values) {
  const auto rows_of = [](const auto& entry) { return static_cast<double>(entry.second); };
  const auto [rarest, commonest] = std::ranges::minmax_element(values, {}, rows_of);
  constexpr size_t kStrayRows = 5;  // Among few values, fewer rows may be a rare class or a typo.
  if (commonest->second < 3 * rarest->second) return false;
  if (values.size() < kManyValues && rarest->second < kStrayRows) return false;
  for (auto low = values.begin(), high = std::next(low); high != values.end(); low = high++) {
    const double rise = (rows_of(*high) - rows_of(*low)) * (low->first < commonest->first ? 1 : -1);
    const bool is_in_tail = values.size() >= kManyValues && 20 * high->second < commonest->second;
    if (high->first - low->first > 1 && !is_in_tail) return false;
    if (rise < -2 * std::sqrt(rows_of(*high) + rows_of(*low))) return false;
  }
  return true;
}

// Splits the variance of the features between the target's values, as an analysis of variance does,
// and finds the part of it that is a linear trend in their order.
class TrendAnalysis {
 public:
  // `ranks` has each sampled row's position among the target's `count` values.
  TrendAnalysis(std::vector<size_t> ranks, size_t count)
      : ranks_(std::move(ranks)), count_(count) {}

  // NaN leaves a row out.
  void add(const std::vector<double>& values) {
    std::vector<double> rows(count_);
    std::vector<double> sums(count_);
    double total = 0;
    double mean = 0;
    double mean_rank = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) continue;
      ++rows[ranks_[i]];
      mean += (values[i] - mean) / ++total;
      mean_rank += (static_cast<double>(ranks_[i]) - mean_rank) / total;
    }
    double squares = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) continue;
      sums[ranks_[i]] += values[i] - mean;
      squares += (values[i] - mean) * (values[i] - mean);
    }
    if (std::ranges::min(rows) > 0 && squares > 0) add_sums(rows, sums, mean_rank, squares / total);
  }

  // Returns nothing if the features do not tell the values apart.
  std::optional<double> fraction_in_trend() const {
    return between_ > 0 ? std::optional(trend_ / between_) : std::nullopt;
  }

 private:
  void add_sums(const std::vector<double>& rows, const std::vector<double>& sums, double mean_rank,
                double variance) {
    double between = 0;
    double moment = 0;
    double spread = 0;
    for (size_t k = 0; k < count_; ++k) {
      const double rank = static_cast<double>(k) - mean_rank;
      between += sums[k] * sums[k] / rows[k] / variance;
      moment += rank * sums[k];
      spread += rank * rank * rows[k];
    }
    // By chance, each degree of freedom would add about 1.
    const auto degrees = static_cast<double>(count_ - 1);
    if (between < degrees + 6 * std::sqrt(2 * degrees)) return;
    between_ += between - degrees;
    trend_ += moment * moment / spread / variance - 1;
  }

  std::vector<size_t> ranks_;
  size_t count_;
  double between_ = 0, trend_ = 0;
};

// A category enters through a fixed random number for each level, a few times over.
std::optional<double> fraction_in_trend(const Column& target, std::span<const Column> features,
                                        const std::vector<bool>& is_used,
                                        const RowsByValue& values) {
  constexpr size_t kRowsPerValue = 1000;
  constexpr int kProjections = 3;
  std::vector<size_t> rows;
  std::vector<size_t> ranks;
  std::vector<size_t> seen(values.size());
  for (size_t row = 0; row < target.size(); ++row) {
    if (!is_used[row] || target.is_missing(row)) continue;
    const auto value = values.find(target.numbers[row]);
    const auto rank = static_cast<size_t>(std::distance(values.begin(), value));
    if (seen[rank]++ % (1 + value->second / kRowsPerValue) != 0) continue;
    rows.push_back(row);
    ranks.push_back(rank);
  }
  TrendAnalysis analysis(std::move(ranks), values.size());
  kernels::RandomSequence random(0, kernels::Stream::kBagging);
  std::vector<double> cells(rows.size());
  for (const Column& column : features) {
    for (int pass = 0; pass < (column.is_text ? kProjections : 1); ++pass) {
      std::map<int, double> of_level;
      std::ranges::transform(rows, cells.begin(), [&](size_t row) {
        if (!column.is_text) return column.numbers[row];
        return of_level.try_emplace(column.codes[row], random.uniform()).first->second;
      });
      analysis.add(cells);
    }
  }
  return analysis.fraction_in_trend();
}

// Three or four classes often lie in a row by chance, so those must also be distributed as counts.
bool is_ordered(const Column& target, std::span<const Column> features,
                const std::vector<bool>& is_used, const RowsByValue& values) {
  constexpr double kMinFractionInTrend = 0.7;
  const std::optional<double> fraction = fraction_in_trend(target, features, is_used, values);
  if (fraction && *fraction < kMinFractionInTrend) return false;
  return (fraction && values.size() >= kManyValues) || has_shape_of_counts(values);
}

}  // namespace

engine::Task guess_task(const Column& target, std::span<const Column> features,
                        const std::vector<bool>& is_used, engine::Edition edition,
                        const Warn& warn) {
  RowsByValue values;
  for (size_t row = 0; row < target.size(); ++row) {
    if (is_used[row] && !target.is_missing(row)) ++values[target.numbers[row]];
    if (values.size() > kMaxGuessedClasses) return engine::Task::kRegression;
  }
  if (values.size() <= 2) return engine::Task::kClassification;
  bool is_quantity = false;
  for (const auto& [value, rows] : values) {
    if (value != std::floor(value)) return engine::Task::kRegression;
    is_quantity |= rows == 1 && values.size() >= kManyValues;
  }
  if (!is_quantity && edition != engine::Edition::kFirst) {
    is_quantity = is_ordered(target, features, is_used, values);
  }
  warn(
      fmt::format("column {} holds {} different whole numbers, which are taken as {}. To settle "
                  "that, set data.task or tune's --task to classification or regression.",
                  quote(target.name), values.size(), is_quantity ? "a quantity" : "classes"));
  return is_quantity ? engine::Task::kRegression : engine::Task::kClassification;
}

}  // namespace lockstep::studies
