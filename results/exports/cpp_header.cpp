// This file exports a model as a C++ header without dependencies.
#include "base/version.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "results/exports/cpp_literals.hpp"
#include "results/exports/cpp_routines.hpp"
#include "results/exports/cpp_tables.hpp"

namespace lockstep::results {
namespace {

constexpr const char* kCppTemplate =
    R"text(// lockstep {version} exported this model. It needs C++17 and nothing else.
//
//   {space}::Event event;    // numbers and categories, in the order of kNumbers and kCategories
//   {space}::predict(event); // a value for each of kOutputs
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <string_view>
#include <type_traits>
#include <vector>

namespace {space} {{

{names}
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

// A missing number is kMissing or one of kSentinels. A missing category is empty or one of
// kMissingTexts.
struct Event {{
  std::array<double, kNumbers.size()> numbers{{}};
  std::array<std::string_view, kCategories.size()> categories{{}};
}};

// {meaning}
using Prediction = std::array<double, kOutputs.size()>;
using Quantiles = std::array<Prediction, kLevels.size()>;

namespace detail {{

inline constexpr bool kHasClasses = {has_classes};
inline constexpr std::size_t kSignal = {signal};
inline constexpr double kSmoothLimit = {smooth};

{pools}{routines}
{constants}
}}  // namespace detail

// Threads may call it at once. The first call unpacks the model.
inline Prediction predict(const Event& event) {{ return detail::evaluate(detail::kModel, event, -1, false); }}
{functions}
// A test vector is a synthetic event, with what lockstep predicts for it.
struct TestVector {{
  Event event;
  Prediction expected;
}};

inline const TestVector kTestVectors[] = {{
{vectors}}};

// Returns whether predict agrees with all of those, to 1e-5 of {scale}.
inline bool self_test() {{
  constexpr Prediction kSpreads{{{spreads}}};
  for (const TestVector& one : kTestVectors) {{
    const Prediction found = predict(one.event);
    for (std::size_t k = 0; k < found.size(); ++k) {{
      if (!(std::abs(found[k] - one.expected[k]) <= 1e-5 * kSpreads[k])) return false;
    }}
  }}
  return true;
}}

}}  // namespace {space}
)text";

constexpr const char* kQuantilesFunction = R"text(
// Returns each target's quantile at each of kLevels.
inline Quantiles predict_quantiles(const Event& event) { return detail::quantiles(detail::kModel, event, -1); }
)text";

constexpr const char* kFoldFunction = R"text(
// This takes only the networks that did not train on the event with this number.
inline {0} {1}(const Event& event, std::uint64_t event_number) {{
  return detail::{2}(detail::kModel, event, static_cast<int>(event_number % {3}){4});
}}
)text";

constexpr const char* kThresholdFunction = R"text(
// An event is signal from this probability on, and otherwise of the most probable other class.
inline constexpr double kThreshold = {};

// Returns the position in kOutputs of the class that lockstep predicts.
inline std::size_t class_of(Prediction probabilities) {{
  probabilities[detail::kSignal] = probabilities[detail::kSignal] >= kThreshold ? 2 : -1;
  return static_cast<std::size_t>(std::max_element(probabilities.begin(), probabilities.end()) - probabilities.begin());
}}
)text";

constexpr const char* kFactorsFunction = R"text(
// Returns the position in kOutputs of the class that lockstep predicts.
inline std::size_t class_of(Prediction probabilities) {{
  constexpr Prediction kFactors{{{}}};
  for (std::size_t k = 0; k < kFactors.size(); ++k) probabilities[k] *= kFactors[k];
  return static_cast<std::size_t>(std::max_element(probabilities.begin(), probabilities.end()) - probabilities.begin());
}}
)text";

// Returns the functions that only some models have.
std::string further_functions(const ExportedModel& model) {
  std::string code;
  if (model.folds > 0) {
    code += fmt::format(kFoldFunction, "Prediction", "predict", "evaluate", model.folds, ", false");
  }
  if (!model.levels.empty()) code += kQuantilesFunction;
  if (!model.levels.empty() && model.folds > 0) {
    code +=
        fmt::format(kFoldFunction, "Quantiles", "predict_quantiles", "quantiles", model.folds, "");
  }
  if (model.regresses()) return code;
  auto [threshold, factors] = model.calibration.decision;
  if (threshold) return code + fmt::format(kThresholdFunction, cpp_literal(*threshold));
  factors.resize(model.outputs.size(), 1);
  return code + fmt::format(kFactorsFunction, cpp_literals(factors));
}

std::string numbers_array(std::string_view name, const std::vector<double>& numbers) {
  return fmt::format("inline constexpr std::array<double, {}> {}{{{{{}}}}};\n", numbers.size(),
                     name, cpp_literals(numbers));
}

std::string names_array(std::string_view name, const Names& names) {
  return fmt::format("inline constexpr std::array<std::string_view, {}> {}{{{{{}}}}};\n",
                     names.size(), name, cpp_literals(names));
}

// The prefix keeps it from being a keyword.
std::string namespace_for(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return "lockstep_" + name;
}

// Returns the numbers that any network's target statistics look up in a feature, or none.
std::span<const float> key_numbers(const ExportedModel& model, size_t feature) {
  for (const engine::NetworkGroup& group : model.groups) {
    const auto& statistics = group.encoding.preprocessing.statistics;
    if (statistics == nullptr) continue;
    const auto key = std::ranges::find(statistics->columns, feature, &engine::KeyColumn::feature);
    if (key != statistics->columns.end()) return key->numbers;
  }
  return {};
}

constexpr size_t kSyntheticEvents = 12;

// Its first cell is unseen, and the others may be any level.
void add_synthetic_texts(const engine::Feature& feature, kernels::RandomSequence& random,
                         Column& column) {
  column.levels.assign(feature.levels.begin(), feature.levels.end());
  column.levels.emplace_back("(another)");
  column.codes.push_back(static_cast<int>(feature.levels.size()));
  while (column.codes.size() < kSyntheticEvents) {
    column.codes.push_back(static_cast<int>(random.below(column.levels.size())));
  }
}

Column synthetic_conditions(const engine::Independence& independence, const MissingValues& missing,
                            kernels::RandomSequence& random) {
  const std::vector<double>& knots = independence.of_fold.given.knots;
  Column column{independence.column};
  for (size_t row = 0; row < kSyntheticEvents; ++row) {
    const double value = std::lerp(knots.front(), knots.back(), random.uniform());
    column.numbers.push_back(row == 0 || std::ranges::count(missing.numbers, value) > 0 ? NAN
                                                                                        : value);
  }
  return column;
}

// Each column has one missing cell. Numbers are among their column's keys in two rows of three.
Table synthetic_events(const ExportedModel& model, const MissingValues& missing) {
  const engine::Preprocessing& preprocessing = model.groups.front().encoding.preprocessing;
  kernels::RandomSequence random(0, kernels::Stream::kToy);
  Table table = preprocessing.columns();
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const engine::Feature& feature = preprocessing.features[i];
    const size_t missing_row = 1 + i % (kSyntheticEvents - 1);
    Column& column = table.columns[i];
    if (feature.is_text) {
      add_synthetic_texts(feature, random, column);
      column.codes[missing_row] = Column::kMissing;
      continue;
    }
    const std::span<const float> keys = key_numbers(model, i);
    const auto [offset, unit] = feature.map.scaling;
    for (size_t row = 0; row < kSyntheticEvents; ++row) {
      const double value = keys.empty() || row % 3 == 0 ? offset + unit * (2 * random.uniform() - 1)
                                                        : keys[random.below(keys.size())];
      const bool is_sentinel =
          missing.has_numbers_in(feature) && std::ranges::count(missing.numbers, value) > 0;
      column.numbers.push_back(row == missing_row || is_sentinel ? NAN : value);
    }
  }
  if (const std::optional<engine::Independence>& independence = model.calibration.independence) {
    table.columns.push_back(synthetic_conditions(*independence, missing, random));
  }
  return table;
}

std::string test_vectors(const Table& events, std::span<const Column> expected) {
  std::string code;
  for (size_t row = 0; row < events.rows(); ++row) {
    std::vector<double> numbers;
    Names categories;
    for (const Column& column : events.columns) {
      column.is_text ? categories.push_back(column.text(row))
                     : numbers.push_back(column.numbers[row]);
    }
    std::vector<double> values;
    for (const Column& column : expected) values.push_back(column.numbers[row]);
    code += fmt::format("    {{{{{{{{{}}}}}, {{{{{}}}}}}}, {{{{{}}}}}}},\n", cpp_literals(numbers),
                        cpp_literals(categories), cpp_literals(values));
  }
  return code;
}

}  // namespace

std::string cpp_header(const engine::Model& model, const ExportOptions& options,
                       const std::string& name, SizeLimit limit) {
  const MissingValues& missing = options.missing;
  const ExportedModel exported(model, options);
  const engine::Encoding& encoding = exported.groups.front().encoding;
  const CppTables tables = cpp_tables(exported, missing, limit);
  const Table events = synthetic_events(exported, missing);
  const Table predictions = model.predict(events);
  const auto expected =
      std::span(predictions.columns).subspan(exported.regresses() ? 0 : 1, exported.outputs.size());
  std::vector<double> spreads(exported.outputs.size(), 1);
  for (size_t k = 0; k < encoding.target_scalings.size(); ++k) {
    const auto [offset, unit] = encoding.target_scalings[k];
    spreads[k] = std::max(unit, 1e-9 * std::abs(offset));
    for (size_t row = 0; row < events.rows(); ++row) {
      spreads[k] = std::max(spreads[k], std::abs(expected[k].numbers[row] - offset));
    }
  }
  using fmt::arg;
  std::string header = fmt::format(
      fmt::runtime(kCppTemplate), arg("version", version()), arg("space", namespace_for(name)),
      arg("names", names_array("kNumbers", exported.numbers) +
                       names_array("kCategories", exported.categories) +
                       names_array("kOutputs", exported.outputs) +
                       names_array("kWarnings", exported.warnings) +
                       names_array("kMissingTexts", missing.texts) +
                       numbers_array("kSentinels", missing.numbers) +
                       numbers_array("kLevels", exported.levels)),
      arg("meaning", exported.regresses() ? "A prediction has each target, in its own units."
                                          : "A prediction has each class's probability."),
      arg("has_classes", !exported.regresses()), arg("functions", further_functions(exported)),
      arg("signal", exported.regresses() ? 0 : encoding.target.signal),
      arg("smooth", kernels::NumberMap::kSmoothLimit), arg("routines", kCppRoutines),
      arg("pools", tables.pools), arg("constants", tables.constants),
      arg("vectors", test_vectors(events, expected)),
      arg("scale", exported.regresses() ? "each target's spread" : "a probability"),
      arg("spreads", cpp_literals(spreads)));
  limit.check(header.size());
  return header;
}

}  // namespace lockstep::results
