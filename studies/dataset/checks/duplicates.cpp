// Equal rows are copies if there are far more of them than chance would give. A row's probability
// is the product of its cells' probabilities, each given the cells before it and estimated from the
// other rows.
#include "studies/dataset/checks/duplicates.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "base/hash.hpp"
#include "base/system/parallel.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kBlockRows = 4096;
constexpr size_t kRowsForFrequencies = 16384;
constexpr size_t kMinDistinctRows = 20;  // With fewer distinct rows, none counts as a copy.
constexpr size_t kMaxMixedSet = 20;      // A larger set with differing targets is no set of copies.
constexpr double kExcessOfSet = 10;      // One set of equal rows must exceed chance by this factor.
constexpr double kExcessOfAll = 4;       // All such sets together must exceed it by this one.
constexpr double kUnderestimate = 2;     // Dependent columns may hide this factor of a probability.

// Frequencies estimates how often a column has each value, from a sample of its rows.
class Frequencies {
 public:
  Frequencies(const Column& column, std::span<const size_t> sample) : is_text_(column.is_text) {
    for (const size_t row : sample) cells_.push_back(cell_key(column, row));
    std::ranges::sort(cells_);
    std::vector<double> values;
    std::ranges::unique_copy(cells_, std::back_inserter(values));
    std::erase(values, -HUGE_VAL);
    if (values.size() < 2) return;
    step_ = HUGE_VAL;
    for (size_t i = 1; i < values.size(); ++i) step_ = std::min(step_, values[i] - values[i - 1]);
    width_ = 2 * (values[values.size() * 3 / 4] - values[values.size() / 4]);
  }

  bool has_more_than(size_t rows, double cell) const {
    return std::ranges::equal_range(cells_, cell).size() > rows;
  }

  // Returns the value's frequency in the sample, leaving out `own` rows that have it. A value that
  // no other row has is as likely as the column's digits allow, of which at most six count. Many
  // rows may be 0 or missing for one reason, so those two values count in full.
  double of(double cell, size_t own) const {
    if (cell == 0 || std::isinf(cell)) own = 0;
    const size_t others = std::ranges::equal_range(cells_, cell).size() - own;
    if (others > 0) return static_cast<double>(others) / static_cast<double>(cells_.size() - own);
    if (std::isinf(cell)) return 1 / static_cast<double>(cells_.size());
    return std::min(std::max(step_, is_text_ ? 0 : 1e-6 * std::abs(cell)) / width_, 1.0);
  }

 private:
  bool is_text_;
  std::vector<double> cells_;
  double step_ = 1;   // This is the smallest gap between two values.
  double width_ = 1;  // This is twice their interquartile range.
};

// An EqualSet describes the rows that equal one first row.
struct EqualSet {
  uint32_t rows = 0;
  uint16_t sampled = 0;
  bool is_mixed = false;  // This is set if their targets differ.
};

bool have_equal_targets(const engine::Sample& rows, size_t a, size_t b) {
  const size_t width = rows.targets.size() / rows.size();
  const std::span targets(rows.targets);
  return std::ranges::equal(targets.subspan(a * width, width), targets.subspan(b * width, width));
}

// An Agreement tracks which rows agree in the columns so far.
class Agreement {
 public:
  // The last `sampled` of the rows are the sample.
  Agreement(size_t rows, size_t sampled) : keys_(rows), sorted_(sampled) {}

  Agreement with(const Column& column, std::span<const size_t> rows) const {
    Agreement next = *this;
    for (size_t i = 0; i < rows.size(); ++i) {
      Hash hash;
      hash.add(keys_[i]);
      hash.add(cell_key(column, rows[i]));
      next.keys_[i] = hash.value();
    }
    std::ranges::copy(std::span(next.keys_).last(sorted_.size()), next.sorted_.begin());
    std::ranges::sort(next.sorted_);
    return next;
  }

  size_t count_like(size_t index) const {
    return std::ranges::equal_range(sorted_, keys_[index]).size();
  }

  size_t distinct() const {
    std::vector<uint64_t> keys = sorted_;
    return std::ranges::unique(keys).begin() - keys.begin();
  }

 private:
  std::vector<uint64_t> keys_, sorted_;
};

// These count the sampled rows that agree with a row before and after the next column.
struct Counts {
  size_t before = 0, after = 0;

  double value() const { return static_cast<double>(after) / static_cast<double>(before + 1); }
};

// Returns for each of the `asked` first rows how many other rows would equal it by chance. The
// sample's first rows come last in `asked`.
std::vector<double> expected_equals(const Table& features, std::span<const size_t> sample,
                                    std::span<const EqualSet> sets, std::span<const size_t> asked) {
  constexpr double kNegligible = 1e-9;
  std::vector<double> expected(asked.size(), static_cast<double>(features.rows()));
  Agreement before(asked.size(), sample.size());
  for (const Column& column : features.columns) {
    if (std::ranges::max(expected) < kNegligible) break;
    const Frequencies frequencies(column, sample);
    Agreement after = before.with(column, asked);
    const bool is_determined = after.distinct() == before.distinct();
    const auto counts_at = [&](size_t i) {
      const size_t own = sets[asked[i]].sampled;
      return Counts{before.count_like(i) - own, after.count_like(i) - own};
    };
    // If few others agree with a row, the estimate pools all rows that have its value.
    std::map<double, Counts> pooled;
    for (size_t i = asked.size() - sample.size(); i < asked.size(); ++i) {
      const Counts counts = counts_at(i);
      if (counts.before == 0) continue;
      Counts& sum = pooled[cell_key(column, asked[i])];
      sum = {sum.before + counts.before, sum.after + counts.after};
    }
    const auto chance_of = [&](size_t i) {
      const double cell = cell_key(column, asked[i]);
      const size_t own = sets[asked[i]].sampled;
      if (is_determined && frequencies.has_more_than(own, cell)) return 1.0;
      const auto of_value = pooled.find(cell);
      return std::max({counts_at(i).value(), frequencies.of(cell, own),
                       of_value == pooled.end() ? 0 : of_value->second.value()});
    };
    const size_t blocks = (asked.size() + kBlockRows - 1) / kBlockRows;
    in_parallel(blocks, asked.size() * 256, [&](size_t block) {
      const size_t end = std::min(asked.size(), (block + 1) * kBlockRows);
      for (size_t i = block * kBlockRows; i < end; ++i) expected[i] *= chance_of(i);
    });
    before = std::move(after);
  }
  return expected;
}

// Returns for each first row whether the rows that equal it are copies.
std::vector<bool> sets_of_copies(const engine::Sample& rows, const FirstRows& equal) {
  std::vector<EqualSet> sets(equal.size());
  std::vector<size_t> asked;
  size_t distinct = 0;
  for (size_t row = 0; row < equal.size(); ++row) {
    EqualSet& set = sets[equal[row]];
    distinct += set.rows == 0 ? 1 : 0;
    if (++set.rows == 2) asked.push_back(equal[row]);
    set.is_mixed |= !have_equal_targets(rows, row, equal[row]);
  }
  std::vector<bool> are_copies(equal.size());
  if (distinct < kMinDistinctRows) return are_copies;

  const size_t repeated = asked.size();
  std::vector<size_t> sample(std::min(equal.size(), kRowsForFrequencies));
  for (size_t i = 0; i < sample.size(); ++i) {
    sample[i] = i * equal.size() / sample.size();
    ++sets[asked.emplace_back(equal[sample[i]])].sampled;
  }
  const std::vector<double> expected = expected_equals(rows.features, sample, sets, asked);
  double found = 0;
  for (size_t i = 0; i < repeated; ++i) {
    const EqualSet& set = sets[asked[i]];
    if (set.rows - 1 < kExcessOfSet * expected[i] || (set.is_mixed && set.rows > kMaxMixedSet)) {
      continue;
    }
    are_copies[asked[i]] = true;
    found += set.rows;
  }
  // The sample estimates how many rows would pass that test by chance, as Poisson counts.
  double by_chance = 0;
  for (const double one : std::span(expected).subspan(repeated)) {
    const double needed = std::max(1.0, std::ceil(kExcessOfSet * one));
    const double rate = kUnderestimate * one;
    by_chance += std::exp(needed * std::log(rate) - rate - std::lgamma(needed + 1));
  }
  by_chance *= static_cast<double>(equal.size()) / static_cast<double>(sample.size());
  if (found < kExcessOfAll * by_chance) are_copies.assign(equal.size(), false);
  return are_copies;
}

// This is the finaliser of SplitMix64.
uint64_t mix_bits(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

std::vector<uint64_t> row_hashes(const Table& table) {
  std::vector<uint64_t> hashes(table.rows(), 1);
  const size_t bytes = hashes.size() * table.columns.size() * sizeof(double);
  in_parallel((hashes.size() + kBlockRows - 1) / kBlockRows, bytes, [&](size_t block) {
    const size_t end = std::min(hashes.size(), (block + 1) * kBlockRows);
    for (const Column& column : table.columns) {
      for (size_t row = block * kBlockRows; row < end; ++row) {
        hashes[row] = mix_bits(hashes[row] + std::bit_cast<uint64_t>(cell_key(column, row)));
      }
    }
  });
  return hashes;
}

}  // namespace

// Each thread has a hash table for its own range of the hashes.
FirstRows first_equal_rows(const Table& table) {
  constexpr uint32_t kEmpty = UINT32_MAX;
  const std::vector<uint64_t> hashes = row_hashes(table);
  const size_t parts = host_threads();
  FirstRows firsts(hashes.size());
  in_parallel(parts, hashes.size() * 8 * sizeof(uint64_t), [&](size_t part) {
    const auto is_own = [&](uint64_t hash) { return (hash >> 32) * parts >> 32 == part; };
    std::vector<uint32_t> slots(std::ranges::count_if(hashes, is_own) * 3 / 2 + 1, kEmpty);
    for (uint32_t row = 0; row < hashes.size(); ++row) {
      if (!is_own(hashes[row])) continue;
      size_t slot = (hashes[row] & UINT32_MAX) * slots.size() >> 32;
      while (slots[slot] != kEmpty && hashes[slots[slot]] != hashes[row]) {
        slot = slot + 1 == slots.size() ? 0 : slot + 1;
      }
      if (slots[slot] == kEmpty) slots[slot] = row;
      firsts[row] = slots[slot];
    }
  });
  return firsts;
}

size_t count_copies(const FirstRows& originals) {
  size_t copies = 0;
  for (size_t row = 0; row < originals.size(); ++row) copies += originals[row] != row ? 1 : 0;
  return copies;
}

FirstRows find_copies(const engine::Sample& rows, FirstRows equal, Copies rule) {
  if (rule == Copies::kApart || count_copies(equal) == 0) return {};
  if (rule == Copies::kTogether) return equal;
  const std::vector<bool> are_copies = sets_of_copies(rows, equal);
  for (uint32_t row = 0; row < equal.size(); ++row) {
    if (!are_copies[equal[row]]) equal[row] = row;
  }
  if (count_copies(equal) == 0) equal = FirstRows();
  return equal;
}

bool share_targets(const engine::Sample& rows, const FirstRows& originals) {
  constexpr size_t kRarerThanChance = 20;
  kernels::RandomSequence random(0, kernels::Stream::kSubsample);
  size_t differing = 0;
  size_t by_chance = 0;
  for (size_t row = 0; row < originals.size(); ++row) {
    if (originals[row] == row) continue;
    differing += have_equal_targets(rows, row, originals[row]) ? 0 : 1;
    by_chance += have_equal_targets(rows, row, random.below(rows.size())) ? 0 : 1;
  }
  return kRarerThanChance * differing <= by_chance;
}

}  // namespace lockstep::studies
