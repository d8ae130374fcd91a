// The likelihood family does maximum-likelihood fits.
#pragma once

#include "engine/families/likelihood/definition/requests.hpp"
#include "engine/hmc/settings.hpp"
#include "engine/registry.hpp"

namespace lockstep::engine::likelihood {

FamilyEntry entry();

enum class SamplerUse { kNone, kAfterFits, kInTrials };

struct FitPlan {
  std::shared_ptr<const Description> description;
  Requests requests;
  SamplerUse sampler = SamplerUse::kNone;

  bool samples_in_trials() const { return sampler == SamplerUse::kInTrials; }
};

std::unique_ptr<Trainer> make_trainer(const FitPlan& plan, const Sample& events,
                                      kernels::Device& device, const TrainerOptions& options);

// Returns the settings of the final fit, which follows fits or a trial with this configuration.
hmc::Settings final_sampler(SamplerUse use, const search::Config& config,
                            const search::Config& settings);

}  // namespace lockstep::engine::likelihood
