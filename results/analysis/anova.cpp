// A leaf is a box, which has a bit set of cells for each factor. So a tree's mean over all factors
// but one is an exact sum over its leaves.
#include "results/analysis/anova.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/system/parallel.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::results {
namespace {

constexpr size_t kTrees = 32;
constexpr size_t kMaxCellsPerTree = 50000;  // It limits the values times the factors.
constexpr size_t kMinValuesPerTree = 1000;
constexpr size_t kValuesForLargerLeaves = 100;
constexpr size_t kWorkPerCell = 256;  // in bytes

using CellSet = uint64_t;

CellSet first_cells(int count) { return count == 0 ? 0 : ~CellSet{0} >> (64 - count); }

class AnovaTree {
 public:
  AnovaTree(std::span<const AnovaFactor> factors, std::span<const double> values, uint32_t index)
      : factors_(factors),
        values_(values),
        random_(0, kernels::Stream::kBootstrap, index),
        min_leaf_size_(values.size() < kValuesForLargerLeaves ? 1 : 3),
        marginals_(factors.size()) {
    std::vector<size_t> rows(
        std::min(values.size(), std::max(kMaxCellsPerTree / factors.size(), kMinValuesPerTree)));
    for (size_t& row : rows) row = random_.below(values.size());
    for (const AnovaFactor& factor : factors) box_.push_back(first_cells(factor.cell_count));
    grow(rows);
  }

  double fraction_of(size_t factor) const {
    constexpr double kRounding = 1e-12;
    const double variance = squares_ - mean_ * mean_;
    if (variance <= kRounding * squares_) return 0;
    const int cells = factors_[factor].cell_count;
    double sum = 0;
    for (int cell = 0; cell < cells; ++cell) sum += std::pow(marginals_[factor][cell] - mean_, 2);
    return sum / cells / variance;
  }

 private:
  struct Split {
    double gain = 0;  // The sum of squares falls by this much.
    size_t factor = 0;
    CellSet left = 0;
  };

  struct CellSums {
    int cell = 0;
    double count = 0;
    double sum = 0;
  };

  void grow(std::span<size_t> rows) {
    double mean = 0;
    for (const size_t row : rows) mean += values_[row];
    mean /= static_cast<double>(rows.size());
    Split best;
    const size_t start = random_.below(factors_.size());  // No factor may win all the ties.
    for (size_t i = 0; i < factors_.size() && rows.size() >= 2 * min_leaf_size_; ++i) {
      const Split split = best_split((start + i) % factors_.size(), rows, mean);
      if (split.gain > best.gain * (1 + 1e-9)) best = split;
    }
    if (best.gain < 1e-20) {
      add_leaf(mean);
      return;
    }
    const std::vector<uint8_t>& cells = factors_[best.factor].cells;
    const auto right = std::ranges::partition(
        rows, [&](size_t row) { return (best.left >> cells[row] & 1) != 0; });
    const CellSet whole = box_[best.factor];
    box_[best.factor] = whole & best.left;
    grow(rows.first(rows.size() - right.size()));
    box_[best.factor] = whole & ~best.left;
    grow(rows.last(right.size()));
    box_[best.factor] = whole;
  }

  Split best_split(size_t index, std::span<const size_t> rows, double mean) const {
    const AnovaFactor& factor = factors_[index];
    std::array<CellSums, AnovaFactor::kMaxCells> by_cell;
    for (const size_t row : rows) {
      CellSums& sums = by_cell[factor.cells[row]];
      sums = {factor.cells[row], sums.count + 1, sums.sum + values_[row] - mean};
    }
    const std::span<CellSums> occupied(
        by_cell.begin(), std::remove_if(by_cell.begin(), by_cell.begin() + factor.cell_count,
                                        [](const CellSums& one) { return one.count == 0; }));
    if (!factor.is_ordered) {
      std::ranges::sort(occupied, {}, [](const CellSums& one) { return one.sum / one.count; });
    }
    const auto total = static_cast<double>(rows.size());
    Split best{.factor = index};
    CellSums left;
    CellSet passed = 0;
    for (size_t i = 0; i + 1 < occupied.size(); ++i) {
      left.count += occupied[i].count;
      left.sum += occupied[i].sum;
      passed |= CellSet{1} << occupied[i].cell;
      const double gain = left.sum * left.sum * total / (left.count * (total - left.count));
      if (gain <= best.gain ||
          std::min(left.count, total - left.count) < static_cast<double>(min_leaf_size_)) {
        continue;
      }
      best.gain = gain;
      best.left = factor.is_ordered ? first_cells((occupied[i].cell + occupied[i + 1].cell + 1) / 2)
                                    : passed;
    }
    return best;
  }

  void add_leaf(double value) {
    const auto fraction_along = [&](size_t factor) {
      return static_cast<double>(std::popcount(box_[factor])) / factors_[factor].cell_count;
    };
    double volume = 1;
    for (size_t factor = 0; factor < box_.size(); ++factor) volume *= fraction_along(factor);
    mean_ += volume * value;
    squares_ += volume * value * value;
    for (size_t factor = 0; factor < box_.size(); ++factor) {
      const double part = value * volume / fraction_along(factor);
      for (CellSet cells = box_[factor]; cells != 0; cells &= cells - 1) {
        marginals_[factor][std::countr_zero(cells)] += part;
      }
    }
  }

  std::span<const AnovaFactor> factors_;
  std::span<const double> values_;
  kernels::RandomSequence random_;
  size_t min_leaf_size_;
  std::vector<CellSet> box_;  // It belongs to the node that is growing.
  double mean_ = 0;
  double squares_ = 0;
  std::vector<std::array<double, AnovaFactor::kMaxCells>> marginals_;
};

// Shifts and scales the values to a mean of 0 and a largest magnitude of 1, so that no sum of
// squares cancels or overflows.
std::vector<double> centred(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (const double value : values) mean += (value - values[0]) / count;
  std::vector<double> offsets;
  double largest = 0;
  for (const double value : values) {
    largest = std::max(largest, std::abs(offsets.emplace_back(value - values[0] - mean)));
  }
  for (double& offset : offsets) offset /= largest > 0 ? largest : 1;
  return offsets;
}

}  // namespace

std::vector<MainEffect> main_effects(std::span<const AnovaFactor> factors,
                                     std::span<const double> values) {
  if (factors.empty() || values.empty()) return std::vector<MainEffect>(factors.size());
  const std::vector<double> offsets = centred(values);
  std::vector<std::array<double, kTrees>> fractions(factors.size());
  in_parallel(kTrees, kTrees * values.size() * factors.size() * kWorkPerCell, [&](size_t index) {
    const AnovaTree tree(factors, offsets, index);
    for (size_t i = 0; i < factors.size(); ++i) fractions[i][index] = tree.fraction_of(i);
  });
  std::vector<MainEffect> effects;
  for (const auto& of_trees : fractions) {
    const double mean = std::reduce(of_trees.begin(), of_trees.end()) / kTrees;
    double squares = 0;
    for (const double fraction : of_trees) squares += (fraction - mean) * (fraction - mean);
    effects.push_back({mean, std::sqrt(squares / (kTrees - 1))});
  }
  return effects;
}

}  // namespace lockstep::results
