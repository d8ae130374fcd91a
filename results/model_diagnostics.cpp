#include "results/model_diagnostics.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {

ModelDiagnostics ModelDiagnostics::from_json(const Json& json) {
  ModelDiagnostics read{.subject = json.at("subject"),
                        .interval = Interval::from_json(json.at("interval")),
                        .overtraining = overtraining_from_json(json.at("overtraining")),
                        .plots = dump(json.at("plots"))};
  for (const Measurement& score : metrics_from_json(json.at("score"))) read.score = score;
  return read;
}

Json ModelDiagnostics::json() const {
  return {{"subject", subject},
          {"score", metrics_json(score ? Metrics{*score} : Metrics{})},
          {"interval", interval ? interval->json() : Json()},
          {"overtraining", overtraining_json(overtraining)},
          {"plots", Json::parse(plots)}};
}

}  // namespace lockstep
