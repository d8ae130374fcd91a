// The commands that write a table of events.
#include <nlohmann/json.hpp>

#include "search/parameter.hpp"
#include "studies/predict.hpp"
#include "studies/toy.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/table_writer.hpp"

namespace lockstep::cli {
namespace {

int deliver(const Table& table, const Arguments& arguments) {
  if (!arguments.output) {
    (arguments.json ? write_json_rows : write_csv)(table, stdout);
    return kSuccess;
  }
  save_csv(table, *arguments.output);
  if (arguments.json) {
    print_json({{"file", *arguments.output}, {"rows", table.rows()}});
  } else {
    fmt::print(stderr, "Wrote {} to {}.\n", counted(table.rows(), "row"), *arguments.output);
  }
  return kSuccess;
}

std::vector<double> levels_of(const Names& texts) {
  std::vector<double> levels;
  for (const std::string& text : texts) {
    const double level = parse_number(text).value_or(0);
    if (!Limits{0, 1, true, true}.admit(level)) {
      refuse("--quantiles: expected a number above 0 and below 1, but found {}.", quote(text));
    }
    if (std::ranges::count(levels, level) > 0) refuse("--quantiles: {} is given twice.", level);
    levels.push_back(level);
  }
  return levels;
}

}  // namespace

int predict(const Arguments& arguments) {
  std::error_code absent;
  if (arguments.output && std::filesystem::is_regular_file(*arguments.output, absent) &&
      std::filesystem::equivalent(*arguments.output, arguments.data_file, absent)) {
    refuse("the predictions would overwrite the events in {}. Choose another name.",
           arguments.data_file);
  }
  const PredictRequest request{.database = arguments.database,
                               .data = arguments.data_file,
                               .study = arguments.study,
                               .trial = arguments.trial,
                               .overrides = arguments.overrides,
                               .out_of_fold = arguments.out_of_fold,
                               .kept = arguments.kept_columns,
                               .quantiles = levels_of(arguments.quantiles)};
  return deliver(predict_file(request, print_warning), arguments);
}

int generate(const Arguments& arguments) {
  return deliver(generate_toy_events(arguments.events, arguments.seed), arguments);
}

}  // namespace lockstep::cli
