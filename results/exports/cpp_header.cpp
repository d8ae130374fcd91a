// This file exports a model as a C++ header without dependencies.
#include <fmt/ranges.h>

#include "base/version.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "results/exports/cpp_routines.hpp"
#include "results/exports/exported_model.hpp"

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

namespace detail {{

inline constexpr bool kHasClasses = {has_classes};
inline constexpr int kSignal = {signal};
inline constexpr double kSmoothLimit = {smooth};
{routines}
{tables}
}}  // namespace detail

// Threads may call it at once.
inline Prediction predict(const Event& event) {{
  using namespace detail;
  Prediction total{{}};
{calls}  return total;
}}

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

// Escapes are octal, since no character that follows can lengthen one of three digits.
std::string literal(const std::string& text) {
  std::string code = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    code += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return code + '"';
}

std::string literal(double number) {
  if (std::isinf(number)) return number > 0 ? "HUGE_VAL" : "-HUGE_VAL";
  if (std::isnan(number)) return "kMissing";
  const std::string digits = shortest(number);
  return digits + (digits.find_first_of(".e") == std::string::npos ? "." : "");
}

std::string literal(int number) { return std::to_string(number); }

std::string literal(float number) {
  if (!std::isfinite(number)) {
    refuse("this model has a weight that is not finite, so it cannot be exported.");
  }
  const std::string digits = fmt::format("{}", number);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".F" : "F");
}

template <class Items>
std::string listed(const Items& items) {
  constexpr size_t kLineLength = 80;
  std::string code;
  size_t line_start = 0;
  for (const auto& item : items) {
    if (code.size() - line_start > kLineLength) {
      line_start = (code += ",\n    ").size();
    } else if (!code.empty()) {
      code += ", ";
    }
    code += literal(item);
  }
  return code;
}

std::string names_array(std::string_view name, const Names& names) {
  return fmt::format("inline constexpr std::array<std::string_view, {}> {}{{{{{}}}}};\n",
                     names.size(), name, listed(names));
}

// The prefix keeps it from being a keyword.
std::string namespace_for(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return "lockstep_" + name;
}

Table synthetic_events(const engine::Preprocessing& preprocessing, const MissingValues& missing) {
  constexpr size_t kEvents = 12;
  kernels::RandomSequence random(0, kernels::Stream::kToy);
  Table table = preprocessing.columns();
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const engine::Feature& feature = preprocessing.features[i];
    Column& column = table.columns[i];
    column.levels = feature.levels;
    column.levels.emplace_back("(another)");
    for (size_t row = 0; row < kEvents; ++row) {
      const bool is_missing = row == i % kEvents;
      if (feature.is_text) {
        column.codes.push_back(is_missing ? Column::kMissing
                                          : static_cast<int>(random.below(column.levels.size())));
      } else {
        const auto [offset, unit] = feature.map.scaling;
        const double value = offset + unit * (2 * random.uniform() - 1);
        const bool is_sentinel =
            missing.has_numbers_in(feature) && std::ranges::count(missing.numbers, value) > 0;
        column.numbers.push_back(is_missing || is_sentinel ? NAN : value);
      }
    }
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
    code += fmt::format("    {{{{{{{{{}}}}}, {{{{{}}}}}}}, {{{{{}}}}}}},\n", listed(numbers),
                        listed(categories), listed(values));
  }
  return code;
}

// A CppBody holds the constants of a model, and the statements of its predict().
class CppBody {
 public:
  CppBody(const ExportedModel& model, const MissingValues& missing) {
    std::vector<const engine::Preprocessing*> preprocessings;
    const std::vector<size_t> preprocessing_of = model.deduplicate_preprocessings(preprocessings);
    for (size_t i = 0; i < preprocessings.size(); ++i) {
      add_preprocessing(*preprocessings[i], missing, i);
    }
    for (size_t i = 0; i < model.groups.size(); ++i) {
      add_group(model.groups[i], preprocessing_of[i]);
    }
  }

  std::string tables, calls;

 private:
  template <class Items>
  std::string table_of(std::string_view type, const Items& items) {
    if (items.empty()) return "nullptr";
    std::string name = fmt::format("kTable{}", table_count_++);
    tables += fmt::format("inline constexpr {} {}[] = {{\n    {}}};\n", type, name, listed(items));
    return name;
  }

  std::string points_of(const std::vector<double>& values) {
    return fmt::format("{{{}, {}}}", table_of("double", values), values.size());
  }

  void add_preprocessing(const engine::Preprocessing& preprocessing, const MissingValues& missing,
                         size_t index) {
    calls += fmt::format("  std::vector<double> inputs{}({});\n", index, preprocessing.inputs());
    size_t numbers = 0;
    size_t categories = 0;
    size_t input = 0;
    for (const engine::Feature& feature : preprocessing.features) {
      const std::string to = fmt::format("inputs{}.data() + {}", index, input);
      input += feature.inputs();
      if (feature.is_text) {
        Names texts;
        std::vector<int> codes;
        for (const auto& [text, code] : category_codes(feature, missing)) {
          texts.push_back(text);
          codes.push_back(code);
        }
        const std::string sorted = table_of("std::string_view", texts);
        calls += fmt::format("  encode_category(event.categories[{}], {}, {}, {}, {}, {});\n",
                             categories++, sorted, table_of("int", codes), codes.size(),
                             feature.pools ? std::ssize(feature.levels) : -1, to);
        continue;
      }
      const engine::NumericTransform& map = feature.map;
      const Names points{points_of(map.knots), points_of(map.scores), points_of(map.edges)};
      const Names ends{literal(map.scaling.offset), literal(map.scaling.unit),
                       literal(map.bounds.low), literal(map.bounds.high)};
      calls +=
          fmt::format("  encode_number(event.numbers[{}], {{{}, {}, {}, {}, {}}}, {});\n",
                      numbers++, fmt::join(ends, ", "), map.clips_smoothly, feature.marks_missing,
                      missing.has_numbers_in(feature), fmt::join(points, ", "), to);
    }
    const auto& [indices, matrix, bounds] = preprocessing.decorrelation;
    if (matrix.empty()) return;
    std::vector<double> ends;
    for (const auto [low, high] : bounds) ends.insert(ends.end(), {low, high});
    const std::string whitening = table_of("double", matrix);
    calls += fmt::format("  decorrelate({{{}}}, {}, {}, inputs{}.data());\n",
                         fmt::join(indices, ", "), whitening, table_of("double", ends), index);
  }

  void add_group(const engine::NetworkGroup& group, size_t preprocessing) {
    std::vector<float> terms = group.weights;
    for (float& term : terms) term = engine::neuron_term(group.neuron_input, term);
    std::vector<double> scalings;
    for (int k = 0; k < group.encoding.outputs(); ++k) {
      const auto [offset, unit] = group.encoding.output_scaling(k);
      scalings.insert(scalings.end(), {offset, unit});
    }
    const std::string weights = table_of("float", terms);
    calls += fmt::format(
        "  add_predictions({{{}, {}, {{{}}}, detail::{}, detail::{}, {}, {}}}, inputs{}, total);\n",
        group.count(), group.coefficient, fmt::join(group.widths, ", "), group.activation,
        group.neuron_input, weights, table_of("double", scalings), preprocessing);
  }

  size_t table_count_ = 0;
};

}  // namespace

std::string cpp_header(const engine::Model& model, const MissingValues& missing,
                       const std::string& name) {
  const ExportedModel exported(model);
  const engine::Encoding& encoding = exported.groups.front().encoding;
  const CppBody body(exported, missing);
  const Table events = synthetic_events(encoding.preprocessing, missing);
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
  return fmt::format(
      fmt::runtime(kCppTemplate), arg("version", version()), arg("space", namespace_for(name)),
      arg("names",
          names_array("kNumbers", exported.numbers) +
              names_array("kCategories", exported.categories) +
              names_array("kOutputs", exported.outputs) +
              names_array("kMissingTexts", missing.texts) +
              fmt::format("inline constexpr std::array<double, {}> kSentinels{{{{{}}}}};\n",
                          missing.numbers.size(), listed(missing.numbers))),
      arg("meaning", exported.regresses() ? "A prediction has each target, in its own units."
                                          : "A prediction has each class's probability."),
      arg("has_classes", !exported.regresses()), arg("signal", encoding.target.signal),
      arg("smooth", engine::NumericTransform::kSmoothLimit), arg("routines", kCppRoutines),
      arg("tables", body.tables), arg("calls", body.calls),
      arg("vectors", test_vectors(events, expected)),
      arg("scale", exported.regresses() ? "each target's spread" : "a probability"),
      arg("spreads", listed(spreads)));
}

}  // namespace lockstep::results
