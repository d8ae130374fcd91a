#include "studies/study.hpp"

namespace lockstep {

EngineOptions Study::engine_options(const Warn& warn) const {
  EngineOptions options{.seed = search.seed,
                        .objective = objective().name,
                        .settings = settings,
                        .warn = warn,
                        .first = space.first(),
                        .samples_events = search.prunes_over_events,
                        .refits = refits(),
                        .edition = data.edition};
  for (const auto& [parameter, domain] : space.dimensions()) {
    if (domain->size() > 1) options.varying.push_back(parameter.name);
  }
  return options;
}

}  // namespace lockstep
