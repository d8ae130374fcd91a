#include "engine/mlp/engine.hpp"

#include "engine/mlp/population.hpp"
#include "engine/supervised.hpp"

namespace lockstep::mlp {
namespace {

// The host keeps a copy of every curve of a wave.
constexpr size_t kMaxCurveBytes = size_t{256} << 20;

bool chooses_mixed_precision(const kernels::Device& device, const EngineOptions& options) {
  const std::string& precision = options.settings.text("precision");
  if (precision == "mixed" && !device.has_tensor_cores()) {
    options.warn(
        fmt::format("{} cannot train in mixed precision, so it uses float32.", device.name()));
  }
  return precision != "float32" && device.has_tensor_cores();
}

class MlpEngine final : public Engine {
 public:
  MlpEngine(const Events& events, kernels::Device& device, const EngineOptions& options)
      : encoding_(Encoding::fit(events)),
        train_(device, encoding_.encode(events.train)),
        validation_(device, encoding_.encode(events.validation)),
        problem_{.train = train_.view(),
                 .validation = validation_.view(),
                 .objective = metric_named(options.objective),
                 .largest_weight = train_.largest_weight(),
                 .mixed_precision = chooses_mixed_precision(device, options)},
        kernels_(device.mlp_kernels(problem_)),
        workshop_{device, *kernels_, problem_, encoding_, options.seed} {}

  std::string description() const override {
    return workshop_.device.name() + (problem_.mixed_precision ? ", mixed precision" : ", float32");
  }

  size_t fitting(std::span<const Candidate> candidates) const override {
    const size_t free = workshop_.device.free_memory();
    Footprint total;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Footprint one = footprint(workshop_, candidates[i].config);
      total.bytes += one.bytes;
      total.curve_bytes += one.curve_bytes;
      if (total.bytes <= free && total.curve_bytes <= kMaxCurveBytes) continue;
      if (i > 0) return i;
      throw std::runtime_error(fmt::format(
          "the network {} needs {} MiB, and {} has {} MiB free. Free some memory, or use another "
          "device.",
          to_text(candidates[i].config.layers("hidden")), with_commas(one.bytes >> 20),
          workshop_.device.name(), with_commas(free >> 20)));
    }
    return candidates.size();
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return make_population(workshop_, candidates);
  }

 private:
  Encoding encoding_;
  DeviceSample train_, validation_;
  kernels::MlpProblem problem_;
  std::unique_ptr<kernels::MlpKernels> kernels_;
  Workshop workshop_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Events& events, kernels::Device& device,
                                    const EngineOptions& options) {
  return std::make_unique<MlpEngine>(events, device, options);
}

}  // namespace lockstep::mlp
