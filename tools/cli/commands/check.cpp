// This file implements `check`, which describes a study, and `reference`, which lists its keys.
#include <nlohmann/json.hpp>

#include "base/system/parallel.hpp"
#include "io/columns/date.hpp"
#include "lockstep/engine/quantile_sketch.hpp"
#include "studies/config/reference.hpp"
#include "studies/config/study_file.hpp"
#include "studies/stored/record.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"

namespace lockstep::cli {
namespace {

constexpr double kMaxExactCount = 1e15;

void print_samples(const engine::Target& target, const Json& events, bool weighted) {
  std::vector<Names> rows{{"", "train", "validation", "test"}, {"events"}};
  for (const std::string& name : target.classes) {
    const bool is_signal = target.has_signal() && name == target.classes[target.signal];
    rows.push_back({"class " + name + (is_signal ? " (signal)" : "")});
  }
  for (const char* part : {"train", "validation", "test"}) {
    const Json& sample = events.at(part);
    rows[1].push_back(with_commas(sample.at("events")));
    if (weighted && target.classes.empty() && sample.at("events") > 0) {
      rows[1].back() += ", weight " + format_number(sample.at("weight"));
    }
    for (size_t k = 0; k < target.classes.size(); ++k) {
      const Json& found = sample.at("classes").at(target.classes[k]);
      std::string& cell = rows[k + 2].emplace_back(with_commas(found.at("events")));
      if (weighted) cell += ", weight " + format_number(found.at("weight"));
    }
  }
  print_columns(rows, "  ");
}

// The quartiles weight each event by the magnitude of its weight.
void add_quartiles(const engine::Sample& train, Json& features) {
  constexpr size_t kWorkPerValue = 128;  // in units of the work of copying a byte
  const std::vector<Column>& columns = train.features.columns;
  std::vector<std::vector<double>> found(columns.size());
  in_parallel(columns.size(), columns.size() * train.size() * kWorkPerValue, [&](size_t i) {
    engine::QuantileSketch sketch;
    for (size_t row = 0; row < columns[i].numbers.size(); ++row) {
      const double value = columns[i].numbers[row];
      if (std::isfinite(value)) sketch.add(value, std::abs(train.weights[row]));
    }
    if (sketch.empty()) return;
    const engine::QuantileTable table = sketch.table();
    found[i] = {table.quantile(0.25), table.quantile(0.5), table.quantile(0.75)};
  });
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!found[i].empty()) features[i]["quartiles"] = found[i];
  }
}

void print_features(const Json& features, const io::Schema& types) {
  std::vector<Names> rows;
  for (const Json& feature : features) {
    const std::string name = feature.at("name");
    const size_t missing = feature.at("missing");
    Names& row = rows.emplace_back(
        Names{name, io::schema_of(types, name).value_or(io::ColumnSchema()).text(), "", "",
              missing == 0 ? "" : with_commas(missing) + " missing"});
    const bool is_date = feature.at("type") == "date";
    if (feature.contains("quartiles") && feature.at("type") == "number") {
      const Json& at = feature.at("quartiles");
      row[3] = fmt::format("quartiles {}, {}, {}", format_number(at[0]), format_number(at[1]),
                           format_number(at[2]));
    }
    const auto shown = [&](double value) {
      return is_date ? io::date_text(value) : format_number(value);
    };
    if (feature.contains("levels")) {
      row[2] = counted(feature.at("levels"), "category", "categories");
    } else if (feature.at("min") <= feature.at("max")) {
      row[2] = shown(feature.at("min")) + " to " + shown(feature.at("max"));
    }
  }
  for (const auto& [name, schema] : types) {
    if (schema.is_left_out()) rows.push_back({name, schema.text(), "left out", "", ""});
  }
  print_columns(rows, "  ");
}

std::string describe_space_size(double size) {
  if (size == search::kContinuous) return "continuous";
  if (size > kMaxExactCount) return fmt::format("{:.3g} configurations", size);
  return counted(static_cast<size_t>(size), "configuration");
}

}  // namespace

int check(const Arguments& arguments) {
  const studies::Study study =
      studies::load_study(arguments.study_file, arguments.overrides, print_warning);
  const Json definition = studies::definition_json(study);
  Json events = studies::events_json(study);
  add_quartiles(study.events.train, events["training_features"]);
  const double size = study.space_size();
  if (arguments.json) {
    print_json({{"study", study.name},
                {"definition", definition},
                {"events", events},
                {"configurations",
                 size <= kMaxExactCount ? Json(static_cast<int64_t>(size)) : Json(size)}});
    return kSuccess;
  }
  const engine::Target& target = study.events.target;
  fmt::print(
      "Study {} is valid.\n\nTask: {} of {}\n", quote(study.name), to_text(target.task),
      join(target.task == engine::Task::kDensity ? names_of(study.events.train.features.columns)
                                                 : target.columns));
  print_samples(target, events, study.events.train.is_weighted());
  if (const int folds = study.events.folds.count; folds > 0) {
    fmt::print("  The training events validate each other, in {} folds.\n", folds);
  }
  if (const size_t copies = study.file.copies; copies > 0) {
    fmt::print("  {} the features of another, and the split does not part them.\n",
               counted(copies, "row repeats", "rows repeat"));
  }
  fmt::print("\nFeatures, in the training events: {}\n", events.at("training_features").size());
  print_features(events.at("training_features"), study.file.types);
  fmt::print("\nSpace of {}: {}\n", study.spec().name, describe_space_size(size));
  for (const auto& [name, domain] : definition.at("space").items()) {
    fmt::print("  {}: {}\n", name, format_value(domain));
  }
  Names objectives;
  for (const engine::MetricInfo& objective : study.objectives) {
    objectives.push_back(
        (objective.direction == engine::Direction::kMinimise ? "minimise " : "maximise ") +
        objective.name);
  }
  fmt::print("\nObjective: {}\nSearch: {}\n", join(objectives),
             format_value(definition.at("search")));
  if (study.final) fmt::print("Final: {}\n", format_value(definition.at("final")));
  return kSuccess;
}

int reference(const Arguments& arguments) {
  if (arguments.json) {
    print_json({{"markdown", studies::reference_page()}});
  } else {
    fmt::print("{}", studies::reference_page());
  }
  return kSuccess;
}

}  // namespace lockstep::cli
