#include "results/final_fit.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {

FinalFit FinalFit::from_json(const Json& json) {
  return {.trial = json.at("trial"),
          .settings = dump(json.at("settings")),
          .seconds = json.at("seconds"),
          .failure = json.at("failure").is_null() ? "" : json.at("failure"),
          .metrics = metrics_from_json(json.at("metrics")),
          .test = metrics_from_json(json.at("test"))};
}

bool FinalFit::starts_from_minimum() const { return Json::parse(settings).contains("trials"); }

Json FinalFit::json() const {
  return {{"trial", trial},
          {"settings", Json::parse(settings)},
          {"seconds", seconds},
          {"failure", failure.empty() ? Json() : Json(failure)},
          {"metrics", metrics_json(metrics)},
          {"test", metrics_json(test)}};
}

}  // namespace lockstep
