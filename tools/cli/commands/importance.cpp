// This file implements `importance`, which ranks hyperparameters and features.
#include "base/system/parallel.hpp"
#include "results/store/database/database.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/rankings.hpp"

namespace lockstep::cli {
namespace {

std::string format_rounded(double value, int digits) {
  return format_number(parse_number(fmt::format("{:.{}g}", value, digits)).value_or(NAN));
}

void print_ranking(const Ranking& ranking) {
  const auto& [heading, details, entries] = ranking;
  constexpr double kMaxBarLength = 30;
  fmt::print("{}\n", heading);
  std::vector<Names> rows;
  rows.reserve(entries.size());
  for (const auto& [name, importance, spread] : entries) {
    const double fraction = importance > 0 ? std::fmin(importance / entries[0].importance, 1) : 0;
    rows.push_back({name, format_rounded(importance, 3), "± " + format_rounded(spread, 2),
                    std::string(std::lround(kMaxBarLength * fraction), '#')});
  }
  print_columns(rows, "  ");
}

}  // namespace

int importance(const Arguments& arguments) {
  limit_host_threads(arguments.device.threads);
  results::sqlite::Connection db = results::open_for_reading(arguments.database);
  const results::StudyReader reader(db, arguments.study, arguments.result);
  const bool asks_for_features = arguments.trial || !arguments.moved_data.empty();
  if (arguments.only == "parameters" && asks_for_features) {
    refuse("--trial and --data are for ranking features, which --only parameters leaves out.");
  }
  std::vector<std::pair<std::string, Ranking>> rankings;
  if (arguments.only != "features") rankings.emplace_back("parameters", parameter_ranking(reader));
  try {
    if (arguments.only != "parameters") {
      rankings.emplace_back(
          "features", feature_ranking(reader, arguments.model(), arguments.events, print_warning));
    }
  } catch (const InputError& error) {
    if (arguments.only || asks_for_features) throw;
    db.end_snapshot();
    print_warning(fmt::format("the features are not ranked: {}", error.what()));
  }
  db.end_snapshot();
  Json json;
  for (const auto& [kind, ranking] : rankings) {
    if (!arguments.json) {
      if (!json.empty()) fmt::print("\n");
      print_ranking(ranking);
    }
    json[kind] = ranking.json();
  }
  if (arguments.json) print_json(json);
  return kSuccess;
}

}  // namespace lockstep::cli
