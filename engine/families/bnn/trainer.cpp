#include "engine/families/bnn/trainer.hpp"

#include "base/text/byte_size.hpp"
#include "engine/families/bnn/population.hpp"

namespace lockstep::bnn {
namespace {

constexpr size_t kMostHostBytes = size_t{1} << 30;  // of a wave's draws and warm-ups
constexpr size_t kWarmupBytesPerCoordinate = 64;

class BnnTrainer final : public Trainer, public FinalFitter {
 public:
  BnnTrainer(Events events, kernels::Device& device, const TrainerOptions& options)
      : workshop_(std::move(events), device, options), used_by_events_(device.used_memory()) {}

  std::string description() const override {
    return workshop_.device().name() +
           (workshop_.mixed_precision() ? ", mixed precision" : ", float32");
  }

  size_t wave_capacity(std::span<const Candidate> candidates) override {
    return capacity(candidates, false);
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return make_population(workshop_, candidates, nullptr);
  }

  FinalFitter* final_fitter() override { return this; }

  std::unique_ptr<Population> pack_final_fit(const Candidate& candidate,
                                             const FinalFitInput& input) override {
    capacity({&candidate, 1}, true);  // It throws if the chains do not fit.
    return make_population(workshop_, {&candidate, 1},
                           &dynamic_cast<const BnnModel&>(*input.best_model));
  }

 private:
  size_t capacity(std::span<const Candidate> candidates, bool is_final) const {
    const kernels::Device& device = workshop_.device();
    const size_t free = device.free_memory() + (device.used_memory() - used_by_events_);
    size_t on_host = 0;
    size_t on_device = 0;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Design design = workshop_.design_of(candidates[i], is_final);
      if (!design.fault.empty()) continue;
      const int chains = design.sampler.chains;
      const int dimension = design.posterior.dimension();
      on_host += hmc::Sampling::bytes(chains, dimension, design.plan(), Workshop::kProbes) +
                 kWarmupBytesPerCoordinate * chains * dimension;
      on_device += chains * (hmc::LegRunner::least_bytes(dimension) +
                             workshop_.kernels().scratch_bytes(design.posterior));
      if (i == 0 && on_device > free) {
        throw std::runtime_error(
            fmt::format("{} of the network {} need {} on {}, which has {} for them. Lower "
                        "sampler.chains, or allow more --device-memory.",
                        counted(chains, "chain"), to_text(design.widths), byte_size_text(on_device),
                        device.name(), byte_size_text(free)));
      }
      // The other half is for longer legs.
      if (i > 0 && (on_host > kMostHostBytes || on_device > free / 2)) return i;
    }
    return candidates.size();
  }

  Workshop workshop_;
  size_t used_by_events_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options) {
  // They would still move the scaling, in whose units the priors are.
  events.train = std::move(events.train).without_weightless();
  return std::make_unique<BnnTrainer>(std::move(events), device, options);
}

}  // namespace lockstep::bnn
