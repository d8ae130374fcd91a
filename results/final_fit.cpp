#include "results/final_fit.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::results {

FinalFit FinalFit::from_json(const Json& json) {
  return {.trial = json.at("trial"),
          .settings = dump(json.at("settings")),
          .seconds = json.at("seconds"),
          .failure = json.at("failure").is_null() ? "" : json.at("failure"),
          .metrics = engine::metrics_from_json(json.at("metrics")),
          .test = engine::metrics_from_json(json.at("test"))};
}

bool FinalFit::depends_on_all_trials() const { return Json::parse(settings).contains("trials"); }

Json FinalFit::json() const {
  return {{"trial", trial},
          {"settings", Json::parse(settings)},
          {"seconds", seconds},
          {"failure", failure.empty() ? Json() : Json(failure)},
          {"metrics", engine::metrics_json(metrics)},
          {"test", engine::metrics_json(test)}};
}

}  // namespace lockstep::results
