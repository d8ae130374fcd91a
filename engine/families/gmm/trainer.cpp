#include "engine/families/gmm/trainer.hpp"

#include "base/text/byte_size.hpp"
#include "engine/families/gmm/population.hpp"

namespace lockstep::gmm {
namespace {

class GmmTrainer final : public Trainer {
 public:
  GmmTrainer(Events events, kernels::Device& device, const TrainerOptions& options)
      : workshop_(std::move(events), device, options) {}

  std::string description() const override { return workshop_.device().name() + ", float32"; }

  size_t wave_capacity(std::span<const Candidate> candidates) override {
    constexpr size_t kMostWaveBytes = size_t{4} << 30;  // as the host holds the states too
    const kernels::Device& device = workshop_.device();
    const size_t free = device.free_memory();
    size_t bytes = 0;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Config& config = candidates[i].config;
      bytes += bytes_of(workshop_, config);
      if (i == 0 && bytes > free) {
        throw std::runtime_error(fmt::format(
            "{} of {} need {} on {}, which has {} for them. Lower space.restarts, or allow more "
            "--device-memory.",
            counted(config.integer("restarts"), "restart"),
            counted(config.integer("components"), "component"), byte_size_text(bytes),
            device.name(), byte_size_text(free)));
      }
      if (i > 0 && bytes > std::min({free, device.properties().wave_bytes, kMostWaveBytes}))
        return i;
    }
    return candidates.size();
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return make_population(workshop_, candidates);
  }

 private:
  Workshop workshop_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options) {
  return std::make_unique<GmmTrainer>(std::move(events), device, options);
}

}  // namespace lockstep::gmm
