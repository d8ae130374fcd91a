#include "results/model_diagnostics.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::results {

ModelDiagnostics ModelDiagnostics::from_json(const Json& json) {
  ModelDiagnostics read{.subject = json.at("subject"),
                        .interval = Interval::from_json(json.at("interval")),
                        .overtraining = overtraining_from_json(json.at("overtraining")),
                        .plots = dump(json.at("plots"))};
  for (const engine::Measurement& score : engine::metrics_from_json(json.at("score"))) {
    read.score = score;
  }
  read.findings.json = dump(json.value("findings", Json::object()));
  for (const Json& table : json.value("tables", Json::array())) {
    read.findings.tables.push_back({table.at("title"), table.at("rows").get<std::vector<Names>>()});
  }
  return read;
}

Json ModelDiagnostics::json() const {
  Json tables = Json::array();
  for (const engine::SummaryTable& table : findings.tables) {
    tables.push_back({{"title", table.title}, {"rows", table.rows}});
  }
  return {{"subject", subject},
          {"score", engine::metrics_json(score ? engine::Metrics{*score} : engine::Metrics{})},
          {"interval", interval ? interval->json() : Json()},
          {"overtraining", overtraining_json(overtraining)},
          {"findings", Json::parse(findings.json)},
          {"tables", std::move(tables)},
          {"plots", Json::parse(plots)}};
}

}  // namespace lockstep::results
