// `importance`: which hyperparameters move the score, and which features the model leans on.
#include <nlohmann/json.hpp>

#include "base/parallel.hpp"
#include "results/database.hpp"
#include "results/parameter_importance.hpp"
#include "studies/findings.hpp"
#include "studies/queries/feature_importance.hpp"
#include "studies/stored_study.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/output.hpp"

namespace lockstep::cli {
namespace {

constexpr int kShuffles = 5;

std::string rounded_figure(double value, int digits) {
  return figure(parse_number(fmt::format("{:.{}g}", value, digits)).value_or(NAN));
}

// One ranking, of either kind.
struct Ranking {
  struct Place {
    std::string name;
    double importance, spread;
  };

  std::string heading;  // a sentence
  Json facts;
  std::vector<Place> places;  // the most important first

  Json json() const {
    Json all = facts;
    all["ranking"] = Json::array();
    for (const auto& [name, importance, spread] : places) {
      all["ranking"].push_back({{"name", name}, {"importance", importance}, {"spread", spread}});
    }
    return all;
  }

  void print() const {
    constexpr double kLongestBar = 30;
    fmt::print("{}\n", heading);
    std::vector<Names> rows;
    rows.reserve(places.size());
    for (const auto& [name, importance, spread] : places) {
      const double share = importance > 0 ? std::fmin(importance / places[0].importance, 1) : 0;
      rows.push_back({name, rounded_figure(importance, 3), "± " + rounded_figure(spread, 2),
                      std::string(std::lround(kLongestBar * share), '#')});
    }
    print_columns(rows, "  ");
  }
};

Ranking parameter_ranking(const StudyReader& reader) {
  const TrialTable trials = reader.table();
  const ParameterImportance found = rank_parameters(reader.study(), trials);
  const std::string& objective = reader.study().objective().name;
  Ranking ranking{
      fmt::format("{}, by the share of the variance of {} that each explains alone "
                  "({}):",
                  searches_starts(reader.study(), trials) ? "Starting values" : "Hyperparameters",
                  objective, counted(found.trials, "trial")),
      {{"metric", objective}, {"trials", found.trials}}};
  if (found.ranking.empty()) ranking.facts["reason"] = ranking.heading = found.why_none;
  for (const auto& [axis, effect] : found.ranking) {
    ranking.places.push_back({axis.column->name, effect.share, effect.spread});
  }
  return ranking;
}

Ranking feature_ranking(const StudyReader& reader, const Arguments& arguments) {
  if (arguments.trial && !reader.has_model(*arguments.trial) &&
      contains(arguments.moved_data, "-")) {
    refuse("--data: this reads the events twice, which standard input cannot do. Name a file.");
  }
  const Warn said_before = [](const std::string& /*warning*/) {};
  const std::unique_ptr<Model> model = chosen_model(reader, arguments.model(), print_warning);
  const FeatureImportance found =
      rank_features(reload_study(reader.study(), arguments.moved_data, said_before), *model,
                    arguments.events, kShuffles);
  Ranking ranking{
      fmt::format("Features, by how much worse than {} {} gets when each is shuffled ({}):",
                  figure(found.score.value), found.score.name,
                  counted(found.events, found.sample + " event")),
      {{"metric", found.score.name},
       {"score", found.score.value},
       {"sample", found.sample},
       {"events", found.events}}};
  for (const auto& [feature, loss, spread] : found.ranking) {
    ranking.places.push_back({feature, loss, spread});
  }
  return ranking;
}

}  // namespace

int importance(const Arguments& arguments) {
  limit_host_threads(arguments.device.threads);
  sqlite::Connection db = open_for_reading(arguments.database);
  const StudyReader reader(db, arguments.study);
  const bool asks_for_features = arguments.trial || !arguments.moved_data.empty();
  if (arguments.only == "parameters" && asks_for_features) {
    refuse("--trial and --data are for ranking features, which --only parameters leaves out.");
  }
  std::vector<std::pair<std::string, Ranking>> rankings;
  if (arguments.only != "features") rankings.emplace_back("parameters", parameter_ranking(reader));
  try {
    if (arguments.only != "parameters") {
      rankings.emplace_back("features", feature_ranking(reader, arguments));
    }
  } catch (const InputError& error) {
    if (arguments.only || asks_for_features) throw;
    print_warning(fmt::format("the features are not ranked: {}", error.what()));
  }
  Json json;
  for (const auto& [kind, ranking] : rankings) {
    if (!arguments.json) {
      if (!json.empty()) fmt::print("\n");
      ranking.print();
    }
    json[kind] = ranking.json();
  }
  if (arguments.json) print_json(json);
  return kSuccess;
}

}  // namespace lockstep::cli
