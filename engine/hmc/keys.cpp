#include "engine/hmc/keys.hpp"

#include <fmt/format.h>

#include "engine/hmc/diagnostics.hpp"

namespace lockstep::engine::hmc {
namespace {

constexpr int kMaxKeptDraws = 100000;
constexpr int kFinalDrawsFactor = 4;

}  // namespace

std::vector<search::Parameter> declare_trajectory() {
  return {{.name = "step_size",
           .default_value = 1.0,
           .limits = {.high = 1e30, .low_excluded = true},
           .help = "The size of a leapfrog step.",
           .if_absent = "tuned"},
          {.name = "leapfrog_steps",
           .default_value = int64_t{1},
           .limits = {1, kMaxLeapfrogSteps},
           .help = "The mean number of leapfrog steps in a trajectory.",
           .if_absent = "tuned"},
          {.name = "jitter",
           .default_value = Settings().jitter,
           .limits = {0, 1},
           .help = "The fraction by which a trajectory may be shorter or longer than that."},
          {.name = "mass_matrix",
           .default_value = "unit",
           .choices = {"adapted", "unit"},
           .help = "Whether the draws use the diagonal mass matrix that the warm-up finds.",
           .if_absent = "`unit` with a `step_size`, else `adapted`"}};
}

std::vector<search::Parameter> declare_settings() {
  const Settings defaults;
  const auto count = [](const char* name, int default_count, search::Limits limits,
                        const char* help, const std::string& if_absent = "") {
    return search::Parameter{.name = name,
                             .default_value = int64_t{default_count},
                             .limits = limits,
                             .help = help,
                             .if_absent = if_absent};
  };
  const search::Limits chains{1, kMaxChains};
  const search::Limits warmup{0, kMaxDraws};
  const search::Limits draws{kMinDraws, kMaxDraws};
  const search::Limits keep{1, kMaxKeptDraws};
  return {
      count("sampler.chains", defaults.chains, chains, "The number of chains in each trial."),
      count("sampler.warmup", defaults.warmup, warmup,
            "The transitions that bring each chain to the posterior, and tune it."),
      count("sampler.draws", defaults.draws, draws, "The draws of each chain, after the warm-up."),
      count("sampler.keep", defaults.keep, keep,
            "How many of all chains' draws a model keeps, evenly thinned; at least one of each."),
      {.name = "sampler.target_acceptance",
       .default_value = defaults.target_acceptance,
       .limits = {0, 1, true, true},
       .help = "The acceptance rate that the warm-up aims for."},
      count("sampler.max_leapfrog_steps", defaults.max_leapfrog_steps, {1, kMaxLeapfrogSteps},
            "The largest `leapfrog_steps` that the warm-up may choose."),
      count("sampler.final.chains", 1, chains,
            "The chains of the final fit. It follows any search, and a single trial if a "
            "`sampler.final` key is given.",
            "`sampler.chains`"),
      count("sampler.final.warmup", 0, warmup,
            "The final fit's first transitions, which are discarded.", "`sampler.warmup`"),
      count("sampler.final.draws", 1, draws, "The draws of each chain in the final fit.",
            fmt::format("{} times `sampler.draws`", kFinalDrawsFactor)),
      count("sampler.final.keep", 1, keep, "The draws that the final model keeps.",
            "`sampler.keep`")};
}

Settings settings_of(const search::Config& config, const search::Config& settings) {
  Settings sampler{.chains = settings.integer("sampler.chains"),
                   .warmup = settings.integer("sampler.warmup"),
                   .draws = settings.integer("sampler.draws"),
                   .keep = settings.integer("sampler.keep"),
                   .target_acceptance = settings.real("sampler.target_acceptance"),
                   .max_leapfrog_steps = settings.integer("sampler.max_leapfrog_steps"),
                   .step_size = config.given<double>("step_size"),
                   .leapfrog_steps = config.given<int64_t>("leapfrog_steps"),
                   .jitter = config.real("jitter")};
  if (const auto mass = config.given<std::string>("mass_matrix")) {
    sampler.adapted_mass = *mass == "adapted";
  }
  return sampler;
}

Settings final_settings_of(const search::Config& config, const search::Config& settings) {
  Settings sampler = settings_of(config, settings);
  const auto own = [&](const std::string& key, int64_t default_count) {
    const std::string name = fmt::format("{}.{}", kFinalSection, key);
    return static_cast<int>(settings.given<int64_t>(name).value_or(default_count));
  };
  sampler.chains = own("chains", sampler.chains);
  sampler.warmup = own("warmup", sampler.warmup);
  sampler.draws =
      own("draws", std::min<int64_t>(int64_t{kFinalDrawsFactor} * sampler.draws, kMaxDraws));
  sampler.keep = own("keep", sampler.keep);
  return sampler;
}

}  // namespace lockstep::engine::hmc
