#include "results/stored_result.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text/text.hpp"

namespace lockstep {
namespace {

// Counts the draws of all chains. The keys of a sampler's trials are in the study's definition.
double draws_of(const Production& production, const Json& definition) {
  constexpr double kFinalPerTrialDraws = 4;
  const Json settings = Json::parse(production.settings);
  if (production.starts_from_minimum()) {
    return settings.value("sampler.chains", 0.0) * settings.value("sampler.draws", 0.0);
  }
  const Json sampler = definition.value("sampler", Json::object());
  return settings.value("sampler.final.chains", sampler.value("chains", 0.0)) *
         settings.value("sampler.final.draws", kFinalPerTrialDraws * sampler.value("draws", 0.0));
}

double toys_of(const Production& production) {
  return Json::parse(production.settings).value("/toys/count"_json_pointer, 0.0);
}

}  // namespace

StoredResult StoredResult::read(int64_t number, std::string_view kind, const Json& report,
                                const Json& definition) {
  StoredResult result{number};
  if (kind == "conclusion") {
    const Conclusion& conclusion = result.conclusion.emplace(Conclusion::from_json(report));
    result.budget = static_cast<double>(conclusion.trials + conclusion.trained);
  } else {
    const Production& production = result.production.emplace(Production::from_json(report));
    result.draws = static_cast<size_t>(draws_of(production, definition));
    result.budget = static_cast<double>(result.draws) + toys_of(production);
  }
  return result;
}

std::string StoredResult::description() const {
  if (conclusion) {
    return fmt::format("an ensemble of {} among {}, after {}", counted(conclusion->kept, "model"),
                       with_commas(conclusion->trained), counted(conclusion->trials, "trial"));
  }
  if (!production) return "the best trial";
  const auto toys = static_cast<size_t>(toys_of(*production));
  std::string words = fmt::format("the final run from trial {}", production->trial);
  if (draws > 0) words += ", " + counted(draws, "draw");
  if (toys > 0) words += ", " + counted(toys, "toy");
  return production->failure.empty() ? words : words + ", which failed";
}

const StoredResult* largest_of(std::span<const StoredResult> results) {
  const auto found = std::ranges::max_element(results, {}, [](const StoredResult& result) {
    const Json allowed =
        result.conclusion ? Json::parse(result.conclusion->settings) : Json::object();
    return std::tuple(result.has_model(), result.budget, allowed.value("ensemble", 0),
                      allowed.value("seconds", HUGE_VAL), result.number);
  });
  return found == results.end() ? nullptr : &*found;
}

}  // namespace lockstep
