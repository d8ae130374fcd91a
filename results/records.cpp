#include "results/records.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace lockstep {
namespace {

Names state_names() { return {"running", "complete", "pruned", "failed"}; }

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace

std::string to_text(TrialState state) { return state_names().at(static_cast<size_t>(state)); }

TrialState trial_state_named(std::string_view name) {
  const Names names = state_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    refuse("{} is not a trial state. {}", quote(name), suggest(name, names));
  }
  return static_cast<TrialState>(found - names.begin());
}

Json Trial::json() const {
  return {
      {"trial", number},           {"generation", generation}, {"parent", or_null(parent)},
      {"state", to_text(state)},   {"score", or_null(score)},  {"seconds", or_null(seconds)},
      {"reason", or_null(reason)}, {"config", config.json()},  {"metrics", metrics_json(metrics)}};
}

void TrialCounts::add(TrialState state, size_t count) {
  if (state == TrialState::kComplete) complete += count;
  if (state == TrialState::kPruned) pruned += count;
  if (state == TrialState::kFailed) failed += count;
}

Json StudySummary::json() const {
  Json winner;
  if (best) {
    winner = {{"trial", best->number},
              {"score", or_null(best->score)},
              {"config", best->config.json()},
              {"metrics", metrics_json(best->metrics)}};
  }
  return {{"study", study.name},
          {"device", device.substr(0, device.find(' '))},
          {"hardware", device},
          {"seconds", seconds},
          {"objective", study.objective},
          {"ending", or_null(ending)},
          {"trials",
           {{"complete", counts.complete}, {"pruned", counts.pruned}, {"failed", counts.failed}}},
          {"best", winner},
          {"test", metrics_json(test)}};
}

}  // namespace lockstep
