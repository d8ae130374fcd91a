#include "studies/study.hpp"

namespace lockstep {

bool Study::has_production() const {
  const auto asks_for_one = [](const Config::Entry& setting) {
    return setting.name.starts_with(kProductionKeys);
  };
  return family->samples() &&
         (space_size() > 1 || std::ranges::any_of(settings.entries(), asks_for_one));
}

EngineOptions Study::engine_options(const Warn& warn) const {
  EngineOptions options{.seed = search.seed,
                        .objective = objective().name,
                        .settings = settings,
                        .warn = warn,
                        .first = space.first(),
                        .samples_events = search.prunes_over_events};
  for (const auto& [parameter, domain] : space.dimensions()) {
    if (domain->size() > 1) options.varying.push_back(parameter.name);
  }
  return options;
}

}  // namespace lockstep
