// This file implements `predict`, `convert` and `generate`, which each write a table of events.
#include <nlohmann/json.hpp>

#include "base/system/parallel.hpp"
#include "io/served/writer.hpp"
#include "results/store/database/database.hpp"
#include "search/space/parameter.hpp"
#include "studies/dataset/convert.hpp"
#include "studies/dataset/generate.hpp"
#include "studies/dataset/toy.hpp"
#include "studies/inference/predict.hpp"
#include "studies/stored/stored_study.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/files/saving.hpp"
#include "tools/cli/files/table_writer.hpp"

namespace lockstep::cli {
namespace {

int output_table(const Table& table, const Arguments& arguments) {
  if (!arguments.output) {
    arguments.json ? write_json_rows(table, stdout) : write_csv(table, stdout);
    return kSuccess;
  }
  if (lower(*arguments.output).ends_with(".xlsx")) {
    refuse("-o: lockstep writes no workbooks. End the name in .csv, which Excel opens.");
  }
  if (lower(*arguments.output).ends_with(".root")) {
    save_text(*arguments.output, io::as_root_file(table, *arguments.output));
  } else if (lower(*arguments.output).ends_with(".parquet")) {
    save_text(*arguments.output, io::as_parquet_file(table, *arguments.output));
  } else {
    save_csv(table, *arguments.output);
  }
  print_written(arguments.json, {{"file", *arguments.output}, {"rows", table.rows()}},
                counted(table.rows(), "row") + " to " + *arguments.output);
  return kSuccess;
}

// `database` holds the study that the command uses, if any.
void protect_sources(const Arguments& arguments, std::string_view result,
                     const std::optional<std::string>& database = std::nullopt) {
  if (!arguments.output) return;
  protect_events(*arguments.output, result, {io::TableAddress::parse(arguments.data_file).path});
  protect_events(*arguments.output, result, arguments.moved_data);
  if (!database) return;
  results::sqlite::Connection db = results::open_for_reading(*database);
  protect_events(*arguments.output, result,
                 studies::files_of(results::StudyReader(db, arguments.study).study()));
}

Table generated_events(const Arguments& arguments) {
  if (arguments.source_database) {
    results::sqlite::Connection db = results::open_for_reading(*arguments.source_database);
    const auto model =
        studies::chosen_model(results::StudyReader(db, arguments.study, arguments.result),
                              arguments.model(), print_warning);
    return engine::model_as<engine::EventGenerator>(*model).generate(arguments.events,
                                                                     arguments.seed);
  }
  if (arguments.columns.empty()) {
    return studies::generate_toy_events(arguments.events, arguments.seed);
  }
  engine::DeviceChoice choice = arguments.device;
  if (choice.name == "auto") choice.name = "cpu";  // Drawing is faster than opening a GPU.
  return studies::generate_from_columns(
      {arguments.data_file, arguments.columns, arguments.weight, arguments.encoding},
      arguments.events, arguments.seed, *engine::open_device(choice, print_warning), print_warning);
}

}  // namespace

std::vector<double> Arguments::levels() const {
  std::vector<double> levels;
  for (const std::string& text : quantiles) {
    const double level = parse_number(text).value_or(0);
    if (!search::Limits{0, 1, true, true}.admit(level)) {
      refuse("--quantiles: expected a number above 0 and below 1, but found {}.", quote(text));
    }
    if (std::ranges::count(levels, level) > 0) refuse("--quantiles: {} is given twice.", level);
    levels.push_back(level);
  }
  return levels;
}

int predict(const Arguments& arguments) {
  protect_sources(arguments, "predictions", arguments.database);
  studies::ModelChoice model = arguments.model();
  // Without --data, the encoding is that of the new file alone.
  if (model.moved_data.empty()) model.encoding.reset();
  const studies::PredictRequest request{.database = arguments.database,
                                        .data = arguments.data_file,
                                        .study = arguments.study,
                                        .result = arguments.result,
                                        .model = model,
                                        .overrides = arguments.overrides,
                                        .out_of_fold = arguments.out_of_fold,
                                        .kept = arguments.kept_columns,
                                        .quantiles = arguments.levels(),
                                        .parameters = arguments.parameters};
  return output_table(studies::predict_file(request, print_warning), arguments);
}

int convert(const Arguments& arguments) {
  protect_sources(arguments, "new table");
  limit_host_threads(arguments.device.threads);
  return output_table(studies::read_for_converting({arguments.data_file, arguments.columns,
                                                    arguments.cuts, arguments.overrides},
                                                   print_warning),
                      arguments);
}

int generate(const Arguments& arguments) {
  protect_sources(arguments, "new events", arguments.source_database);
  limit_host_threads(arguments.device.threads);
  return output_table(generated_events(arguments), arguments);
}

}  // namespace lockstep::cli
