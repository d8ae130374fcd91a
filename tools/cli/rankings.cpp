#include "tools/cli/rankings.hpp"

#include "base/text/number_format.hpp"
#include "results/analysis/parameter_importance.hpp"
#include "studies/queries/feature_importance.hpp"
#include "studies/queries/study_summary.hpp"
#include "studies/stored/stored_study.hpp"

namespace lockstep::cli {

Json Ranking::json() const {
  Json all = details;
  all["ranking"] = Json::array();
  for (const auto& [name, importance, spread] : entries) {
    all["ranking"].push_back({{"name", name}, {"importance", importance}, {"spread", spread}});
  }
  return all;
}

Ranking parameter_ranking(const results::StudyReader& reader) {
  const results::TrialTable trials = reader.table();
  const results::ParameterImportance found = results::rank_parameters(reader.study(), trials);
  const std::string& objective = reader.study().objective().name;
  Ranking ranking{
      fmt::format("{}, by the fraction of the variance of {} that each explains alone "
                  "({}):",
                  studies::searches_starting_values(reader.study(), trials) ? "Starting values"
                                                                            : "Hyperparameters",
                  objective, counted(found.trials, "trial")),
      {{"metric", objective}, {"trials", found.trials}}};
  if (found.ranking.empty()) ranking.details["reason"] = ranking.heading = found.empty_reason;
  for (const auto& [axis, effect] : found.ranking) {
    ranking.entries.push_back({axis.column->name, effect.fraction, effect.stddev});
  }
  return ranking;
}

Ranking feature_ranking(const results::StudyReader& reader, const studies::ModelChoice& choice,
                        size_t events, const Warn& warn) {
  constexpr int kShuffles = 5;
  if (choice.trial && !reader.has_model(*choice.trial) && contains(choice.moved_data, "-")) {
    refuse("--data: this reads the events twice, which standard input cannot do. Name a file.");
  }
  const Warn ignore_warnings = [](const std::string& /*warning*/) {};
  const std::unique_ptr<engine::Model> model = studies::chosen_model(reader, choice, warn);
  const studies::FeatureImportance found = studies::rank_features(
      studies::reload_study(reader.study(), choice.moved_data, ignore_warnings, choice.encoding),
      *model, events, kShuffles, choice.device, warn);
  Ranking ranking{
      fmt::format("Features, by how much worse than {} {} gets when each is shuffled ({}):",
                  format_number(found.score.value), found.score.name,
                  counted(found.events, found.sample + " event")),
      {{"metric", found.score.name},
       {"score", found.score.value},
       {"sample", found.sample},
       {"events", found.events}}};
  for (const auto& [feature, loss, spread] : found.ranking) {
    ranking.entries.push_back({feature, loss, spread});
  }
  return ranking;
}

}  // namespace lockstep::cli
