#include "studies/study.hpp"

namespace lockstep {

bool Study::requests_final_fit() const {
  const FinalFitSpec& fit = spec().final_fit;
  return fit.when == FinalFitSpec::When::kAlways ||
         std::ranges::any_of(settings.entries(),
                             [&](const Config::Entry& one) { return fit.has_key(one.name); });
}

double Study::final_deadline() const {
  constexpr double kOverrun = 1.1;
  constexpr double kMinSeconds = 1;
  return shares_search_budget() ? std::max(kOverrun * budget.seconds.value_or(0), kMinSeconds)
                                : HUGE_VAL;
}

TrainerOptions Study::trainer_options(const Warn& warn) const {
  TrainerOptions options{.seed = search.seed,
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
