#include "results/exports/cpp_tables.hpp"

#include <fmt/ranges.h>

#include "engine/data/calendar.hpp"
#include "results/exports/cpp_literals.hpp"
#include "results/exports/cpp_pools.hpp"

namespace lockstep::results {
namespace {

// Returns the initialiser of a struct with these members.
template <class... Members>
std::string braced(const Members&... members) {
  return fmt::format("{{{}}}",
                     fmt::join(Names{fmt::vformat("{}", fmt::make_format_args(members))...}, ", "));
}

// Each private function returns the initialiser of the header's type of that name.
class CppTableWriter {
 public:
  CppTableWriter(const ExportedModel& model, const MissingValues& missing, SizeLimit limit)
      : model_(model), missing_(missing), shared_(model, missing), pools_(limit) {}

  CppTables write() && {
    Names vocabularies;
    for (const Vocabulary& one : shared_.vocabularies) vocabularies.push_back(vocabulary(one));
    std::vector<Names> groups(shared_.preprocessings.size());
    for (size_t i = 0; i < model_.groups.size(); ++i) {
      groups[shared_.preprocessing_of[i]].push_back(networks(i));
    }
    Names parts;
    for (size_t i = 0; i < groups.size(); ++i) {
      const std::string inputs = preprocessing(*shared_.preprocessings[i]);
      parts.push_back(braced(inputs, list("Networks", groups[i])));
    }
    Names calendar;
    for (const int64_t date : shared_.dates) {
      for (const engine::CalendarPart& part : engine::kCalendarParts) {
        calendar.push_back(
            braced(date, cpp_literal(part.period), cpp_literal(part.shift), part.is_wave));
      }
    }
    const Names members{list("CalendarPart", calendar), list("Vocabulary", vocabularies),
                        list("Part", parts), independence(), list("Intervals", intervals())};
    constants_ += fmt::format("inline constexpr Model kModel{{{}}};\n", fmt::join(members, ", "));
    return {pools_.code(), std::move(constants_)};
  }

 private:
  std::string list(std::string_view type, const Names& items) {
    if (items.empty()) return "{}";
    std::string name = fmt::format("kTable{}", lists_++);
    constants_ += fmt::format("inline constexpr {} {}[] = {{\n    {}}};\n", type, name,
                              fmt::join(items, ",\n    "));
    return braced(name, items.size());
  }

  std::string vocabulary(const Vocabulary& one) {
    std::string characters;
    std::vector<int32_t> starts{0};
    for (const std::string& text : one.texts()) {
      characters += text;
      starts.push_back(static_cast<int32_t>(characters.size()));
    }
    return braced(pools_.add(characters), pools_.add(starts));
  }

  std::string level_codes(size_t feature, const engine::Levels& levels) {
    return pools_.add(shared_.vocabularies[shared_.columns[feature]].codes(levels));
  }

  std::string number_map(const engine::Feature& feature, size_t column, size_t input) {
    const engine::NumericTransform& map = feature.map;
    std::vector<float> means;
    for (size_t bin = 0; bin + 1 < map.edges.size(); ++bin) means.push_back(map.bin_mean(bin));
    const Names points{pools_.add(map.knots), pools_.add(map.scores), pools_.add(map.edges)};
    return braced(column, input, cpp_literal(map.scaling.offset), cpp_literal(map.scaling.unit),
                  cpp_literal(map.bounds.low), cpp_literal(map.bounds.high), map.clips_smoothly,
                  feature.marks_missing, missing_.has_numbers_in(feature), fmt::join(points, ", "),
                  pools_.add(means));
  }

  std::string statistics(const engine::Preprocessing& one) {
    if (one.statistics == nullptr) return "{}";
    Names columns;
    for (const engine::KeyColumn& key : one.statistics->columns) {
      const engine::Feature& feature = one.features[key.feature];
      columns.push_back(braced(
          shared_.columns[key.feature], key.radix(), missing_.has_numbers_in(feature),
          feature.is_text ? level_codes(key.feature, key.levels) : "{}", pools_.add(key.numbers)));
    }
    Names tables;
    for (const engine::KeyTable& table : one.statistics->tables) {
      const std::vector<int32_t> parts(table.columns.begin(), table.columns.end());
      tables.push_back(braced(pools_.add(parts), pools_.add(table.keys), pools_.add(table.inputs)));
    }
    const Names lists{list("KeyColumn", columns), list("KeyTable", tables)};
    return braced(one.statistics->inputs_per_table(), fmt::join(lists, ", "));
  }

  std::string preprocessing(const engine::Preprocessing& one) {
    Names numbers;
    Names one_hot;
    Names indexed;
    size_t input = 0;
    size_t table_row = 0;
    for (size_t i = 0; i < one.features.size(); ++i) {
      const engine::Feature& feature = one.features[i];
      const size_t column = shared_.columns[i];
      if (!feature.is_text) {
        numbers.push_back(number_map(feature, column, input));
      } else if (feature.is_indexed) {
        indexed.push_back(
            braced(column, table_row, feature.table_rows(), level_codes(i, feature.levels)));
      } else {
        one_hot.push_back(braced(column, input, feature.inputs(), level_codes(i, feature.levels)));
      }
      input += feature.inputs();
      table_row += feature.table_rows();
    }
    std::vector<double> bounds;
    for (const auto [low, high] : one.decorrelation.bounds) {
      bounds.insert(bounds.end(), {low, high});
    }
    // Braces fix the order of these calls, so that every compiler's build writes the same file.
    const Names members{list("NumberMap", numbers),           list("CategoryMap", one_hot),
                        list("CategoryMap", indexed),         statistics(one),
                        pools_.add(one.decorrelation.matrix), pools_.add(bounds)};
    return braced(input, fmt::join(members, ", "));
  }

  std::string embedding(const engine::NetworkGroup& group) {
    const engine::InputEmbedding& one = group.embedding;
    if (one.frequencies.empty() && one.table.empty()) return "{}";
    const engine::InputLayout layout = group.encoding.preprocessing.layout();
    const Names arrays{pools_.add(layout.continuous), pools_.add(one.frequencies),
                       pools_.add(one.phases), pools_.add(one.table)};
    return braced(one.frequencies_per_number(layout), one.width(layout), fmt::join(arrays, ", "));
  }

  std::string networks(size_t index) {
    const engine::NetworkGroup& group = model_.groups[index];
    std::vector<float> terms = group.weights;
    if (group.neuron_input != "sum") {
      for (float& term : terms) term = engine::neuron_term(group.neuron_input, term);
    }
    std::vector<double> scalings;
    for (int k = 0; k < group.encoding.outputs(); ++k) {
      const auto [offset, unit] = group.encoding.output_scaling(k);
      scalings.insert(scalings.end(), {offset, unit});
    }
    const Names members{embedding(group), pools_.add(group.widths), pools_.add(terms),
                        pools_.add(scalings),
                        cpp_literal(static_cast<double>(group.encoding.regression().shift))};
    return braced(group.count(), cpp_literal(group.coefficient),
                  cpp_literal(model_.coefficient_in_fold(index)), group.fold,
                  index >= model_.predicting, group.encoding.target.regression.is_positive,
                  "detail::" + group.activation, "detail::" + group.neuron_input,
                  fmt::join(members, ", "));
  }

  std::string independence() {
    const std::optional<engine::Independence>& one = model_.calibration.independence;
    if (!one) return "{}";
    const auto background = [&](const engine::Independence::Background& of) {
      const Names arrays{pools_.add(of.given.knots), pools_.add(of.given.table()),
                         pools_.add(std::vector(of.if_missing.begin(), of.if_missing.end()))};
      return braced(fmt::join(arrays, ", "));
    };
    const Names arrays{background(one->of_new_events()),
                       model_.folds > 0 ? background(one->of_fold) : "{}",
                       pools_.add(std::vector(one->logits.begin(), one->logits.end()))};
    return braced(fmt::join(arrays, ", "));
  }

  Names intervals() {
    Names targets;
    if (!model_.calibration.intervals) return targets;
    for (const auto& [errors, is_whole, is_positive] : model_.calibration.intervals->targets) {
      const Names arrays{pools_.add(errors.knots),
                         pools_.add(model_.quantile_errors(targets.size()))};
      targets.push_back(braced(fmt::join(arrays, ", "), is_whole, is_positive));
    }
    return targets;
  }

  const ExportedModel& model_;
  const MissingValues& missing_;
  SharedInputs shared_;
  CppPools pools_;
  std::string constants_;
  size_t lists_ = 0;
};

}  // namespace

CppTables cpp_tables(const ExportedModel& model, const MissingValues& missing, SizeLimit limit) {
  limit.check(CppPools::encoded_size(model.weight_bytes()));
  return CppTableWriter(model, missing, limit).write();
}

}  // namespace lockstep::results
