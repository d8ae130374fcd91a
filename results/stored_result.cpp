#include "results/stored_result.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text/text.hpp"

namespace lockstep::results {
namespace {

// Counts the draws of all chains. The keys of a sampler's trials are in the study's definition.
double draws_of(const FinalFit& final_fit, const Json& definition) {
  constexpr double kFinalPerTrialDraws = 4;
  const Json settings = Json::parse(final_fit.settings);
  if (settings.contains("sampler.chains")) {
    return settings.value("sampler.chains", 0.0) * settings.value("sampler.draws", 0.0);
  }
  const Json sampler = definition.value("sampler", Json::object());
  return settings.value("sampler.final.chains", sampler.value("chains", 0.0)) *
         settings.value("sampler.final.draws", kFinalPerTrialDraws * sampler.value("draws", 0.0));
}

double toys_of(const FinalFit& final_fit) {
  return Json::parse(final_fit.settings).value("/toys/count"_json_pointer, 0.0);
}

}  // namespace

StoredResult StoredResult::read(int64_t number, std::string_view kind, const Json& report,
                                const Json& definition) {
  StoredResult result{number};
  if (kind == "conclusion") {  // That is the schema's word for an ensemble.
    const FinalEvaluation& final_evaluation =
        result.final_evaluation.emplace(FinalEvaluation::from_json(report));
    result.budget = static_cast<double>(final_evaluation.trials + final_evaluation.trained);
  } else {
    const FinalFit& final_fit = result.final_fit.emplace(FinalFit::from_json(report));
    result.draws = static_cast<size_t>(draws_of(final_fit, definition));
    result.budget = static_cast<double>(result.draws) + toys_of(final_fit);
    // A longer fit may spend its time on a larger network, and so make fewer draws.
    if (const double seconds = Json::parse(final_fit.settings).value("sampler.final.seconds", 0.0);
        seconds > 0) {
      constexpr double kDrawsPerSecond = 1000;
      result.budget = kDrawsPerSecond * seconds;
      const double draws = engine::value_of(final_fit.metrics, "gradients") /
                           engine::value_of(final_fit.metrics, "leapfrog_steps");
      result.draws = draws > 0 ? std::llround(draws) : 0;
    }
  }
  return result;
}

std::string StoredResult::description() const {
  if (final_evaluation) {
    return fmt::format(
        "an ensemble of {} among {}, after {}", counted(final_evaluation->kept, "model"),
        with_commas(final_evaluation->trained), counted(final_evaluation->trials, "trial"));
  }
  if (!final_fit) return "the best trial";
  const auto toys = static_cast<size_t>(toys_of(*final_fit));
  std::string words = fmt::format("the final fit from trial {}", final_fit->trial);
  if (draws > 0) words += ", " + counted(draws, "draw");
  if (toys > 0) words += ", " + counted(toys, "toy");
  return final_fit->failure.empty() ? words : words + ", which failed";
}

const StoredResult* largest_result(std::span<const StoredResult> results) {
  const auto found = std::ranges::max_element(results, {}, [](const StoredResult& result) {
    const Json allowed =
        result.final_evaluation ? Json::parse(result.final_evaluation->settings) : Json::object();
    return std::tuple(result.has_model(), result.budget, allowed.value("ensemble", 0),
                      allowed.value("seconds", HUGE_VAL), result.number);
  });
  return found == results.end() ? nullptr : &*found;
}

}  // namespace lockstep::results
