#include "studies/dataset/checks/warnings.hpp"

#include <cmath>
#include <map>
#include <set>

#include "engine/preprocessing/preprocessing.hpp"
#include "io/columns/date.hpp"
#include "studies/dataset/checks/leaks.hpp"
#include "studies/dataset/class_names.hpp"
#include "studies/dataset/row_keys.hpp"

namespace lockstep {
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
  if (!texts.empty() && std::ranges::all_of(texts, resembles_date)) {
    return fmt::format(
        "is taken as categories, but {} looks like a date. Written as 2024-03-31, dates become "
        "numbers.",
        quote(texts.front()));
  }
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

void inspect_weights(const Sample& train, const Warn& warn) {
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
bool repeats_training(const Sample& train, const Sample& other) {
  std::vector<uint64_t> seen = fingerprint_rows(train.features);
  std::ranges::sort(seen);
  seen.erase(std::ranges::unique(seen).begin(), seen.end());
  const size_t repeats = std::ranges::count_if(fingerprint_rows(other.features), [&](uint64_t row) {
    return std::ranges::binary_search(seen, row);
  });
  return 10 * seen.size() >= 9 * train.size() && 2 * repeats > other.size();
}

}  // namespace

void warn_of_suspect_events(const Events& events, const DataSpec& spec, const Warn& warn) {
  for (const Column& column : events.train.features.columns) {
    const Names texts = texts_in(column);
    if (const std::string warning = column_warning(column, texts); !warning.empty()) {
      warn_of_column(column.name, warning, warn);
    } else {
      inspect_spellings(texts, column.name, warn);
    }
  }
  const bool has_target = events.target.task != Task::kDensity;
  for (const std::string& name :
       has_target ? leaking_columns(events.target, events.train) : Names()) {
    warn_of_column(name, "gives the target away by itself, as if it were made from it.", warn);
  }
  inspect_weights(events.train, warn);
  // A split of the training files has a few unseen values by chance, but separate files may spell
  // their values differently.
  const auto compare = [&](const DataFiles& files, const Sample& sample) {
    if (files.empty()) return;
    if (repeats_training(events.train, sample)) {
      warn(fmt::format("most rows of {} are training events too, so its scores will flatter.",
                       files.front().address.text()));
    }
    const Preprocessing fitted = Preprocessing::fit(events.train.features, {.is_bounded = false});
    for (const std::string& warning : fitted.input_warnings(sample.features)) {
      warn(fmt::format("{}: {}", files.front().address.text(), warning));
    }
  };
  compare(spec.validation_files, events.validation);
  compare(spec.test_files, events.test);
}

}  // namespace lockstep
