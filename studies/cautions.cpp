#include "studies/cautions.hpp"

#include <cmath>
#include <map>

#include "engine/preprocessing.hpp"

namespace lockstep {
namespace {

constexpr size_t kEnoughRows = 20;  // for a pattern not to be chance

bool counts_rows(const Column& column) {
  const std::vector<double>& values = column.numbers;
  return values.size() >= kEnoughRows &&
         std::ranges::all_of(values, [](double value) { return value == std::floor(value); }) &&
         std::ranges::adjacent_find(values, std::greater_equal{}) == values.end();
}

void inspect_feature(const Column& column, const Feature& fitted, const Warn& warn) {
  const auto caution = [&](const std::string& finding) {
    warn(fmt::format("column {} {} To leave it out, list it under data.ignore.", quote(column.name),
                     finding));
  };
  const size_t levels = fitted.levels.size();
  if (column.count_missing() == column.size()) {
    caution("is missing in every training event.");
  } else if (column.size() >= kEnoughRows && 2 * levels > column.size()) {
    caution(fmt::format(
        "has {} different texts in {} training events, such as {}, and each becomes a category.",
        levels, with_commas(column.size()), quote(fitted.levels[0])));
  } else if (counts_rows(column)) {
    caution(
        "rises with every row, like a row or event number, which gives away the label of a sorted "
        "file.");
  }
}

void inspect_classes(const Names& classes, const Warn& warn) {
  std::map<std::string, std::string> spellings;
  for (const std::string& name : classes) {
    const auto [other, is_new] = spellings.emplace(lower(name), name);
    if (!is_new) {
      warn(fmt::format("{} and {} are taken as two classes.", quote(other->second), quote(name)));
    }
  }
}

}  // namespace

void warn_of_suspect_events(const Events& events, const DataSpec& spec, const Warn& warn) {
  const Preprocessing fitted = Preprocessing::fit(events.train.features);
  for (size_t i = 0; i < fitted.features.size(); ++i) {
    inspect_feature(events.train.features.columns[i], fitted.features[i], warn);
  }
  inspect_classes(events.target.classes, warn);
  // A share of the training files has a few such cells by chance, but other files may be spelt
  // apart.
  const auto compare = [&](const Paths& paths, const Sample& sample) {
    if (paths.empty()) return;
    for (const std::string& surprise : fitted.surprises(sample.features)) {
      warn(fmt::format("{}: {}", paths.front().string(), surprise));
    }
  };
  compare(spec.validation_paths, events.validation);
  compare(spec.test_paths, events.test);
}

}  // namespace lockstep
