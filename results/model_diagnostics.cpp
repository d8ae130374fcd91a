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
  return read;
}

Json ModelDiagnostics::json() const {
  return {{"subject", subject},
          {"score", engine::metrics_json(score ? engine::Metrics{*score} : engine::Metrics{})},
          {"interval", interval ? interval->json() : Json()},
          {"overtraining", overtraining_json(overtraining)},
          {"plots", Json::parse(plots)}};
}

}  // namespace lockstep::results
