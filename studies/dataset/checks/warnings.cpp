#include "studies/dataset/checks/warnings.hpp"

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/system/parallel.hpp"
#include "engine/preprocessing/preprocessing.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "studies/dataset/checks/duplicates.hpp"
#include "studies/dataset/row_keys.hpp"
#include "studies/dataset/targets.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kMinPatternRows = 20;  // With fewer rows, a pattern may be chance.
constexpr size_t kRowsForUniqueness = 4096;

bool has_whole_numbers(const Column& column) {
  return column.numbers.size() >= kMinPatternRows && !column.is_date &&
         std::ranges::all_of(column.numbers,
                             [](double value) { return value == std::floor(value); });
}

bool rises_throughout(const Numbers& values) {
  return std::ranges::adjacent_find(values, std::greater_equal{}) == values.end();
}

// Measurements repeat by chance, unless their range is far wider than their number squared.
bool never_repeats(const Column& column) {
  const size_t count = std::min(column.size(), kRowsForUniqueness);
  const std::set<double> values(
      column.numbers.begin(),
      std::next(column.numbers.begin(), static_cast<std::ptrdiff_t>(count)));
  if (values.size() < count) return false;
  const double expected_repeats =
      static_cast<double>(count * count) / 2 / (*values.rbegin() - *values.begin() + 1);
  const std::string name = lower(column.name);
  return expected_repeats > 5 || name.ends_with("id") || name.starts_with("event");
}

void warn_of_column(const std::string& column, const std::string& warning, const Warn& warn) {
  warn(fmt::format("column {} {} To leave it out, list it under data.ignore or tune's --ignore.",
                   quote(column), warning));
}

// A column's levels include those of the other samples.
Names texts_in(const Column& column) {
  std::vector<bool> used(column.levels.size());
  for (const int code : column.codes) {
    if (code != Column::kMissing) used[code] = true;
  }
  Names texts;
  for (size_t level = 0; level < used.size(); ++level) {
    if (used[level]) texts.push_back(column.levels[level]);
  }
  return texts;
}

// Returns an empty string if nothing is suspect.
std::string column_warning(const Column& column, const Names& texts) {
  if (column.count_missing() == column.size()) return "is missing in every training event.";
  if (column.size() >= kMinPatternRows && 2 * texts.size() > column.size()) {
    return fmt::format(
        "has {} different texts in {} training events, such as {}, like an identifier.",
        with_commas(texts.size()), with_commas(column.size()), quote(texts.front()));
  }
  if (!has_whole_numbers(column)) return {};
  if (rises_throughout(column.numbers)) {
    return "rises with every row, like an identifier or a row number, which gives away the label "
           "of a sorted file.";
  }
  return never_repeats(column) ? "has another whole number in every row, like an identifier." : "";
}

// Warns of the first two names that differ only in case or spacing.
void inspect_spellings(const Names& names, const std::string& column, const Warn& warn) {
  std::map<std::string, std::string> spellings;
  for (const std::string& name : names) {
    const auto [other, is_new] = spellings.emplace(plain_spelling(name), name);
    if (is_new) continue;
    warn(fmt::format("{} and {} are taken as two categories of column {}.", quote(other->second),
                     quote(name), quote(column)));
    return;
  }
}

void inspect_column(const Column& column, const Warn& warn) {
  const Names texts = texts_in(column);
  if (const std::string warning = column_warning(column, texts); !warning.empty()) {
    warn_of_column(column.name, warning, warn);
  } else {
    inspect_spellings(texts, column.name, warn);
  }
  const size_t infinite =
      std::ranges::count_if(column.numbers, [](double value) { return std::isinf(value); });
  if (infinite == 0) return;
  warn(
      fmt::format("column {} is infinite in {}, which counts as past its finite values. If it "
                  "stands for a gap, list inf under data.missing.",
                  quote(column.name), counted(infinite, "training event")));
}

void inspect_weights(const engine::Sample& train, const Warn& warn) {
  constexpr double kMinEffectiveFraction = 0.02;
  const double largest =
      std::abs(std::ranges::max(train.weights, {}, [](double w) { return std::abs(w); }));
  double sum = 0;
  double squares = 0;
  for (const double weight : train.weights) {
    sum += weight / largest;
    squares += std::pow(weight / largest, 2);
  }
  if (const double effective = sum * sum / squares;
      effective < kMinEffectiveFraction * train.size()) {
    warn(fmt::format("the weights are so uneven that {} training events count as {:.0f}.",
                     with_commas(train.size()), effective));
  }
}

// Where training rows seldom repeat, others should seldom repeat them.
bool repeats_training(const engine::Sample& train, const engine::Sample& other) {
  std::vector<uint64_t> seen = fingerprint_rows(train.features.columns);
  std::ranges::sort(seen);
  seen.erase(std::ranges::unique(seen).begin(), seen.end());
  const size_t repeats =
      std::ranges::count_if(fingerprint_rows(other.features.columns),
                            [&](uint64_t row) { return std::ranges::binary_search(seen, row); });
  return 10 * seen.size() >= 9 * train.size() && 2 * repeats > other.size();
}

constexpr size_t kRowsExamined = 4096;
constexpr size_t kMinPairs = 40;
constexpr double kMinExpectedChanges = 15;  // Chance must give so many for their lack to count.
constexpr double kMaxLeakRatio = 0.02;

// The gap between two rows is 0 or 1 for classes, and else the difference in the first target's
// rank.
class TargetGaps {
 public:
  TargetGaps(const engine::Target& target, const engine::Sample& sample)
      : classes_(target.classes.size()) {
    const size_t width = target.columns.size();
    for (size_t e = 0; e < sample.size(); ++e) values_.push_back(sample.targets[e * width]);
    if (classes_ == 0) std::ranges::copy(ranks_of(values_), values_.begin());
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
  const auto key = [&](size_t row) { return cell_key(column, row); };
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

// A column leaks if, with the rows sorted by it, neighbours differ in their targets at most 2% as
// much as random pairs do. Unlike a correlation, this sees steps and curves.
Names leaking_columns(const engine::Target& target, const engine::Sample& train) {
  if (target.task == engine::Task::kDensity) return {};
  std::vector<size_t> rows = train.spaced_rows(target, kRowsExamined);
  kernels::RandomSequence(0, kernels::Stream::kSubsample).shuffle(rows);
  const engine::Sample some = train.select(rows);
  const TargetGaps gaps(target, some);
  double chance_gap = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    chance_gap += gaps.between(i - 1, i) / static_cast<double>(rows.size() - 1);
  }
  const std::vector<Column>& columns = some.features.columns;
  Names found(columns.size());
  in_parallel(columns.size(), columns.size() * rows.size() * 256, [&](size_t i) {
    if (leaks(columns[i], gaps, chance_gap)) found[i] = columns[i].name;
  });
  std::erase(found, "");
  return found;
}

}  // namespace

void warn_of_suspect_events(const engine::Events& events, const DataSpec& spec, const Warn& warn) {
  const std::vector<Column>& columns = events.train.features.columns;
  std::vector<Names> of_columns(columns.size());
  in_parallel(columns.size(), columns.size() * events.train.size() * sizeof(double), [&](size_t i) {
    inspect_column(columns[i], [&](const std::string& text) { of_columns[i].push_back(text); });
  });
  for (const Names& warnings : of_columns) std::ranges::for_each(warnings, warn);
  for (const std::string& name : leaking_columns(events.target, events.train)) {
    warn_of_column(name, "gives the target away by itself, as if it were made from it.", warn);
  }
  inspect_weights(events.train, warn);
  // A split of the training files has a few unseen values by chance, but separate files may spell
  // their values differently.
  const auto compare = [&](const DataFiles& files, const engine::Sample& sample) {
    if (files.empty()) return;
    if (repeats_training(events.train, sample)) {
      warn(fmt::format("most rows of {} are training events too, so its scores will flatter.",
                       files.front().address.text()));
    }
    const engine::Preprocessing fitted =
        engine::Preprocessing::fit(events.train.features, {.is_bounded = false});
    for (const std::string& warning : fitted.input_warnings(sample.features)) {
      warn(fmt::format("{}: {}", files.front().address.text(), warning));
    }
  };
  compare(spec.validation_files, events.validation);
  compare(spec.test_files, events.test);
}

}  // namespace lockstep::studies
