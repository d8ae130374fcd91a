#include "engine/mlp/engine.hpp"

#include "base/byte_size.hpp"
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

// In host memory.
struct EncodedEvents {
  Encoding encoding;
  EncodedSample train, validation;
};

// All but the events' places.
kernels::MlpProblem outline_problem(const EncodedEvents& events, const kernels::Device& device,
                                    const EngineOptions& options) {
  kernels::MlpProblem problem{.train = events.train.sizes,
                              .validation = events.validation.sizes,
                              .objective = metric_named(options.objective),
                              .mixed_precision = chooses_mixed_precision(device, options)};
  problem.streamed = device.should_stream(problem);
  return problem;
}

class MlpEngine final : public Engine {
 public:
  using enum DeviceSample::Kept;

  MlpEngine(EncodedEvents events, const kernels::MlpProblem& outline, kernels::Device& device,
            uint64_t seed)
      : encoding_(std::move(events.encoding)),
        train_(device, std::move(events.train), outline.streamed ? kEverything : kNothing),
        validation_(device, std::move(events.validation), outline.streamed ? kInputs : kNothing),
        problem_(placed(outline)),
        kernels_(device.mlp_kernels(problem_)),
        arena_(device),
        workshop_{device, arena_, *kernels_, problem_, encoding_, seed} {}

  std::string description() const override {
    return workshop_.device.name() + (problem_.mixed_precision ? ", mixed precision" : ", float32");
  }

  size_t fitting(std::span<const Candidate> candidates) const override {
    const size_t free = arena_.free_memory();
    const kernels::Device& device = workshop_.device;
    Footprint total;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const int batch_size = candidates[i].config.integer("batch_size");
      if (std::min(batch_size, problem_.train.count) > kernels_->longest_batch()) {
        if (i > 0) return i;
        throw std::runtime_error(fmt::format(
            "the events do not fit on {}, and pass through it in batches of up to {}, not {}. "
            "Lower batch_size, or allow more device memory.",
            device.name(), with_commas(kernels_->longest_batch()), with_commas(batch_size)));
      }
      const Footprint one = footprint(workshop_, candidates[i].config);
      total.bytes += one.bytes;
      total.curve_bytes += one.curve_bytes;
      if (i >= device.parallelism() && total.bytes > device.wave_bytes()) return i;
      if (total.bytes <= free && total.curve_bytes <= kMaxCurveBytes) continue;
      if (i > 0) return i;
      throw std::runtime_error(explain_misfit(candidates[i].config, one.bytes, free));
    }
    return candidates.size();
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return make_population(workshop_, candidates);
  }

 private:
  kernels::MlpProblem placed(kernels::MlpProblem problem) const {
    problem.train = train_.view();
    problem.validation = validation_.view();
    problem.largest_weight = train_.largest_weight();
    return problem;
  }

  std::string explain_misfit(const Config& config, size_t bytes, size_t free) const {
    const kernels::Device& device = workshop_.device;
    const std::string need = fmt::format("the network {} needs {}",
                                         to_text(config.layers("hidden")), byte_size_text(bytes));
    const size_t used = arena_.used_memory();
    if (used + bytes <= device.memory_cap()) {
      return fmt::format("{}, and {} has {} free. Free some memory, or use another device.", need,
                         device.name(), byte_size_text(free));
    }
    return fmt::format(
        "{} beside the {} of the events, and --device-memory allows {}. Raise it to {} or more, "
        "and run the study again.",
        need, byte_size_text(used), byte_size_text(device.memory_cap()),
        // Streamed events take a share of any cap, up to half.
        byte_size_text((used + bytes) * (problem_.streamed ? 2 : 1)));
  }

  Encoding encoding_;
  DeviceSample train_, validation_;
  kernels::MlpProblem problem_;
  std::unique_ptr<kernels::MlpKernels> kernels_;
  Arena arena_;
  Workshop workshop_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(Events events, kernels::Device& device,
                                    const EngineOptions& options) {
  EncodedEvents encoded{Encoding::fit(events)};
  encoded.train = encoded.encoding.encode(std::move(events.train));
  encoded.validation = encoded.encoding.encode(std::move(events.validation));
  const kernels::MlpProblem outline = outline_problem(encoded, device, options);
  try {
    if (!outline.streamed) device.require(encoded.train.bytes() + encoded.validation.bytes());
    return std::make_unique<MlpEngine>(std::move(encoded), outline, device, options.seed);
  } catch (const kernels::MemoryCapError& error) {
    refuse(
        "the training and validation events need at least {} on {}, and --device-memory allows {}. "
        "Raise it, with room for the networks too.",
        byte_size_text(error.needed), device.name(), byte_size_text(device.memory_cap()));
  }
}

}  // namespace lockstep::mlp
