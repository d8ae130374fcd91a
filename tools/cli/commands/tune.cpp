// This file implements `tune`, which prints how it understood a table and then runs a study on it.
#include <fstream>
#include <nlohmann/json.hpp>

#include "studies/stored/record.hpp"
#include "studies/tune/tuning.hpp"
#include "tools/cli/commands/ranks.hpp"
#include "tools/cli/commands/run.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/files/saving.hpp"

namespace lockstep::cli {
namespace {

constexpr size_t kNamesShown = 8;

std::string describe_task(const engine::Target& target) {
  std::string text =
      fmt::format("{} of {}", to_text(target.task), join(target.columns, kNamesShown));
  if (const std::optional<double> level = target.regression.quantile) {
    text += fmt::format(", for its quantile {}", *level);
  }
  if (target.regression.is_positive) text += ", with predictions that are never negative";
  if (target.task == engine::Task::kRegression) return text;
  text += " into " + join(target.classes, kNamesShown);
  return target.has_signal() ? text + ", with " + target.classes[target.signal] + " as the signal"
                             : text;
}

std::string describe_split(const studies::Study& study) {
  if (study.file.has_own_split) return "the file's own";
  const studies::SplitSpec& split = study.data.split;
  std::string text =
      split.folds > 0 ? fmt::format("{} folds", split.folds) : "one validation sample";
  text += split.column ? ", by " + split.column->text : ", at random";
  if (!study.data.test_files.empty()) {
    return text + "; tested on " + study.data.test_files[0].address.text();
  }
  if (split.test == 0) return text + "; no test events";
  const engine::Events& events = study.events;
  const size_t rows = events.train.size() + events.validation.size() + events.test.size();
  return text + fmt::format("; {:.0f}% of the rows are held back for the test",
                            100.0 * events.test.size() / rows);
}

void print_data_summary(const studies::Study& study) {
  const auto print_line = [](std::string_view topic, const std::string& text) {
    if (!text.empty()) print_note(fmt::format("{:<12}{}", topic, text));
  };
  std::map<io::ColumnType, Names> by_type;
  const auto add = [&](const std::string& name, const io::ColumnSchema& schema) {
    const std::string format = schema.format.value_or("");
    by_type[schema.type].push_back(format.empty() ? name : fmt::format("{} ({})", name, format));
  };
  Names with_gaps;
  for (const Column& column : study.events.train.features.columns) {
    add(column.name, io::schema_of(study.file.types, column.name).value_or(io::ColumnSchema()));
    if (column.count_missing() > 0) with_gaps.push_back(column.name);
  }
  for (const auto& [name, schema] : study.file.types) {
    if (schema.is_left_out()) add(name + " (" + schema.text() + ")", {io::ColumnType::kIdentifier});
  }
  print_line("Task:", describe_task(study.events.target));
  print_line("Objective:", join(names_of(study.objectives)));
  constexpr std::array kTopics{"Numbers:", "Categories:", "Dates:", "Booleans:", "Left out:"};
  for (const auto& [type, names] : by_type) {
    print_line(kTopics.at(static_cast<size_t>(type)), join(names, kNamesShown));
  }
  Names parameters;
  for (const Node& parameter : study.data.parameters) parameters.push_back(parameter.text);
  print_line("Parameters:", join(parameters));
  if (const std::string& column = study.events.target.independent_of; !column.empty()) {
    print_line("Scores:", "independent of " + column + " in the background");
  }
  print_line("Missing in:", join(with_gaps, kNamesShown));
  const bool has_file_weights = !study.data.balance_classes && study.events.train.is_weighted();
  const std::string file_weights = has_file_weights ? "the files' own" : "";
  print_line("Weight:", study.data.weight ? study.data.weight->text : file_weights);
  print_line("Cut:", study.data.cut ? study.data.cut->text : "");
  print_line("Split:", describe_split(study));
  if (const size_t copies = study.file.copies; copies > 0) {
    print_line("Copies:", counted(copies, "row repeats", "rows repeat") +
                              " the features of another, and the split does not part them");
  }
}

namespace fs = std::filesystem;

studies::TuneRequest request_of(const Arguments& arguments) {
  studies::TuneRequest request{.data = arguments.data_file,
                               .seconds = arguments.seconds,
                               .trials = arguments.trial_budget,
                               .overrides = arguments.overrides,
                               .is_for_tmva = arguments.consumer.has_value()};
  for (const auto& [flag, given] : arguments.key_flags) {
    if (given.values.empty()) continue;
    const bool is_fraction =
        flag == "--test" && given.values.size() == 1 && parse_number(given.values[0]);
    request.flags.push_back({is_fraction ? "data.split.test" : given.key, flag, given.values});
  }
  return request;
}

}  // namespace

void write_study_file(const studies::TunePlan& plan, const fs::path& path) {
  const std::string text = plan.study_file(fs::absolute(path).parent_path());
  std::error_code absent;
  if (fs::is_regular_file(path, absent) && fs::file_size(path) > 0) {
    std::string earlier(text.size(), '\0');
    std::ifstream(path, std::ios::binary).read(earlier.data(), std::ssize(earlier));
    if (earlier == text && fs::file_size(path) == text.size()) return;
    refuse("--write-study: {} exists, and is left as it is. Remove it, or choose another name.",
           path.string());
  }
  save_stream(path, [&](FILE* file) { fmt::print(file, "{}", text); });
  fmt::print(stderr, "Wrote the study to {}.\n", path.string());
}

int tune(const Arguments& arguments) {
  studies::Profile profile(launch_clock());
  const Ranks ranks(arguments);
  if (ranks.is_worker()) return ranks.serve(profile);
  studies::TuneRequest request = request_of(arguments);
  if (ranks.workers() != nullptr) request.ranks = ranks.workers()->ranks();
  const auto database =
      arguments.dry_run ? std::nullopt : std::optional<fs::path>(arguments.database);
  auto [plan, start] =
      studies::start_tuning(request, database, ranks.device({}), profile, print_warning);
  auto& [device, study] = start;
  print_data_summary(study);
  if (arguments.output) write_study_file(plan, *arguments.output);
  if (!arguments.dry_run) {
    if (ranks.workers() != nullptr) {
      ranks.workers()->start({.edition = study.data.edition,
                              .device = device->name(),
                              .planned_study = plan.study_file(fs::current_path())});
    }
    return run_and_summarise(std::move(study), std::move(device), arguments, profile,
                             launch_clock(), ranks.workers());
  }
  if (arguments.json) {
    print_json({{"study", study.name},
                {"definition", studies::definition_json(study)},
                {"events", studies::events_json(study)}});
  } else if (!arguments.output) {
    fmt::print("{}", plan.study_file(fs::current_path()));
  }
  return kSuccess;
}

}  // namespace lockstep::cli
