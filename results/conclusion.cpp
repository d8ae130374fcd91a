#include "results/conclusion.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {
namespace {

Json verdict_json(const Verdict& verdict) {
  const std::optional<Interval>& interval = verdict.interval;
  return {{"validation", metrics_json(verdict.validation)},
          {"test", metrics_json(verdict.test)},
          {"interval", interval ? Json{interval->low, interval->high} : Json()}};
}

Verdict verdict_from(const Json& json) {
  Verdict verdict{metrics_from_json(json.at("validation")), metrics_from_json(json.at("test"))};
  if (const Json& ends = json.at("interval"); !ends.is_null()) {
    verdict.interval = Interval{ends.at(0), ends.at(1)};
  }
  return verdict;
}

}  // namespace

Conclusion Conclusion::from_json(const Json& json) {
  Conclusion read{.trials = json.at("trials"),
                  .settings = dump(json.at("settings")),
                  .trained = json.at("models_trained"),
                  .kept = json.at("ensemble").at("models"),
                  .single_trial = json.at("single").at("trial"),
                  .single = verdict_from(json.at("single")),
                  .ensemble = verdict_from(json.at("ensemble")),
                  .linear = verdict_from(json.at("linear"))};
  for (const Json& part : json.at("ensemble").at("members")) {
    read.contributions.push_back({part.at("trial"), part.at("seed"), part.at("weight")});
  }
  for (const Json& check : json.at("overtraining")) {
    read.overtraining.push_back({check.at("output"), check.at("distance"), check.at("p_value")});
  }
  return read;
}

Json Conclusion::json() const {
  Json json{{"trials", trials},
            {"settings", Json::parse(settings)},
            {"models_trained", trained},
            {"ensemble", verdict_json(ensemble)},
            {"single", verdict_json(single)},
            {"linear", verdict_json(linear)},
            {"overtraining", Json::array()}};
  json["single"]["trial"] = single_trial;
  json["ensemble"]["models"] = kept;
  for (const auto& [trial, seed, weight] : contributions) {
    json["ensemble"]["members"].push_back({{"trial", trial}, {"seed", seed}, {"weight", weight}});
  }
  for (const auto& [output, distance, p_value] : overtraining) {
    json["overtraining"].push_back(
        {{"output", output}, {"distance", distance}, {"p_value", p_value}});
  }
  return json;
}

}  // namespace lockstep
