// This file implements `export`, which writes a model or the trials in another program's format.
#include "results/store/database/database.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/files/exporting.hpp"
#include "tools/cli/files/saving.hpp"

namespace lockstep::cli {
namespace {

// Returns the largest result with draws if the default one has none, as a fit's may have only toys.
std::optional<int64_t> result_with_draws(const results::StudyReader& reader) {
  std::vector<results::StoredResult> results = reader.results();
  const auto default_result =
      std::ranges::find(results, reader.default_result(), &results::StoredResult::number);
  if (default_result == results.end() || default_result->draws > 0) return std::nullopt;
  std::erase_if(results, [](const results::StoredResult& result) { return result.draws == 0; });
  const results::StoredResult* largest = results::largest_result(results);
  return largest == nullptr ? std::nullopt : std::optional(largest->number);
}

ExportResult export_requested(const Arguments& arguments) {
  results::sqlite::Connection db = results::open_for_reading(arguments.database);
  const std::string& format = arguments.format;
  const bool wants_draws = format == "stan-csv" && !arguments.result;
  const results::StudyReader reader(
      db, arguments.study,
      wants_draws ? result_with_draws({db, arguments.study}) : arguments.result);
  const std::string path = arguments.output.value_or("");
  protect_events(path, "export", arguments.moved_data);
  if (!arguments.quantiles.empty() && !contains({"onnx", "cpp"}, format)) {
    refuse("--quantiles: only the formats onnx and cpp give them.");
  }
  if (!contains(trial_formats(), format)) {
    return export_model_file(*studies::chosen_model(reader, arguments.model(), print_warning),
                             reader.study(), format, path, arguments.levels(), print_warning);
  }
  if (arguments.trial || arguments.result) {
    refuse("{}: --format {} holds all trials. Leave the flag out.",
           arguments.trial ? "--trial" : "--result", format);
  }
  return export_trials(reader, format, path);
}

}  // namespace

int export_model(const Arguments& arguments) {
  const ExportResult exported = export_requested(arguments);
  print_written(arguments.json, exported.json, exported.description);
  return kSuccess;
}

}  // namespace lockstep::cli
