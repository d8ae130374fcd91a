#include "studies/study.hpp"

namespace lockstep {

double Study::shared_deadline() const {
  constexpr double kOverrun = 1.1;
  constexpr double kLeastSeconds = 1;
  return shares_seconds() ? std::max(kOverrun * budget.seconds.value_or(0), kLeastSeconds)
                          : HUGE_VAL;
}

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
