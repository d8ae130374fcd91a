#include "studies/dataset/checks/leaks.hpp"

#include <cmath>
#include <numeric>

#include "base/system/parallel.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep {
namespace {

constexpr size_t kRowsExamined = 4096;
constexpr size_t kMinPairs = 40;
constexpr double kMinExpectedChanges = 15;  // Chance must give so many for their lack to count.
constexpr double kMaxLeakRatio = 0.02;

// The gap between two rows is 0 or 1 for classes, and else the difference in the first target's
// rank.
class TargetGaps {
 public:
  TargetGaps(const Target& target, const Sample& sample) : classes_(target.classes.size()) {
    const size_t width = target.columns.size();
    for (size_t e = 0; e < sample.size(); ++e) values_.push_back(sample.targets[e * width]);
    if (classes_ > 0) return;
    std::vector<double> sorted = values_;
    std::ranges::sort(sorted);
    for (double& value : values_) {
      value = static_cast<double>(std::ranges::lower_bound(sorted, value) - sorted.begin());
    }
  }

  double between(size_t a, size_t b) const {
    const double gap = std::abs(values_[a] - values_[b]);
    return classes_ > 0 ? std::min(gap, 1.0) : gap;
  }

  // Returns the sum of the gaps between neighbours when the rows are sorted by the target itself.
  double min_total_gap() const {
    return static_cast<double>((classes_ > 0 ? classes_ : values_.size()) - 1);
  }

 private:
  size_t classes_;
  std::vector<double> values_;
};

// The rows are in a random order, which breaks ties. Text has neighbours only within a category.
bool leaks(const Column& column, const TargetGaps& gaps, double chance_gap) {
  const auto key = [&](size_t row) -> double {
    if (column.is_missing(row)) return -HUGE_VAL;
    return column.is_text ? column.codes[row] : column.numbers[row];
  };
  std::vector<size_t> order(column.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  double total_gap = column.is_text ? 0 : -gaps.min_total_gap();
  size_t pairs = 0;
  for (size_t i = 1; i < order.size(); ++i) {
    if (column.is_text && key(order[i - 1]) != key(order[i])) continue;
    total_gap += gaps.between(order[i - 1], order[i]);
    ++pairs;
  }
  const double by_chance = chance_gap * static_cast<double>(pairs);
  return pairs >= std::max(kMinPairs, order.size() / 2) && by_chance >= kMinExpectedChanges &&
         total_gap <= kMaxLeakRatio * by_chance;
}

}  // namespace

Names leaking_columns(const Target& target, const Sample& train) {
  std::vector<size_t> rows = train.spaced_rows(target, kRowsExamined);
  kernels::RandomSequence(0, kernels::Stream::kSubsample).shuffle(rows);
  const TargetGaps gaps(target, train.without_features().select(rows));
  double chance_gap = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    chance_gap += gaps.between(i - 1, i) / static_cast<double>(rows.size() - 1);
  }
  const std::vector<Column>& columns = train.features.columns;
  Names found(columns.size());
  in_parallel(columns.size(), columns.size() * rows.size() * 256, [&](size_t i) {
    if (leaks(columns[i].select(rows), gaps, chance_gap)) found[i] = columns[i].name;
  });
  std::erase(found, "");
  return found;
}

}  // namespace lockstep
