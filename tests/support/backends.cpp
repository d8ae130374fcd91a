#include "tests/support/backends.hpp"

#include "lockstep/engine/devices.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {

void PrintTo(const Backend& backend, std::ostream* to) { *to << backend.name; }

std::vector<Backend> gpu_backends() {
  return {{"cuda_float32", "cuda", "float32"}, {"cuda_mixed", "cuda", "mixed"}};
}

std::vector<Backend> fastest_backends() {
  std::vector<Backend> backends = gpu_backends();
  backends.push_back({"cpu", "cpu", "float32"});
  return backends;
}

std::vector<Backend> all_backends() {
  std::vector<Backend> backends = gpu_backends();
  for (const std::string set : {"baseline", "avx2", "avx512"}) {
    backends.push_back({set, "cpu:" + set, "float32"});
  }
  return backends;
}

std::vector<Backend> backends_without_tensor_cores() {
  std::vector<Backend> backends = all_backends();
  std::erase_if(backends, [](const Backend& backend) { return backend.precision == "mixed"; });
  return backends;
}

void OnEachBackend::SetUp() {
  try {
    device_ = open_device({GetParam().device}, [](const std::string&) {});
  } catch (const InputError& error) {
    const char* required = std::getenv("LOCKSTEP_REQUIRE_GPU");
    if (GetParam().device == "cuda" && required != nullptr && std::string_view(required) == "1") {
      FAIL() << "LOCKSTEP_REQUIRE_GPU=1, but " << error.what();
    }
    GTEST_SKIP() << error.what();
  }
  if (is_mixed() && !device_->properties().has_tensor_cores)
    GTEST_SKIP() << "this GPU has no mixed precision";
}

std::unique_ptr<Trainer> OnEachBackend::prepare(const Events& events, const std::string& objective,
                                                const Names& varying) const {
  TrainerOptions options{.seed = kSeed, .objective = objective, .varying = varying};
  options.settings.set("precision", GetParam().precision);
  return create_family("mlp")->make_trainer(events, *device_, options);
}

std::vector<Evaluation> OnEachBackend::train(const Events& events, const std::string& objective,
                                             const std::vector<Config>& configs) const {
  return train_to_end(*prepare(events, objective), fresh(configs))->evaluate();
}

std::vector<double> numbers_of(const Evaluation& evaluation) {
  std::vector<double> numbers;
  for (const Measurement& metric : evaluation.metrics) numbers.push_back(metric.value);
  for (const Curve& curve : evaluation.curves) {
    numbers.insert(numbers.end(), curve.values.begin(), curve.values.end());
  }
  return numbers;
}

std::vector<Candidate> fresh(const std::vector<Config>& configs) {
  std::vector<Candidate> candidates;
  candidates.reserve(configs.size());
  for (const Config& config : configs) candidates.push_back({config});
  return candidates;
}

std::unique_ptr<Population> train_to_end(Trainer& trainer, std::span<const Candidate> candidates) {
  std::unique_ptr<Population> population = trainer.pack(candidates);
  population->advance(Population::kToTheEnd, kernels::NeverStop());
  return population;
}

}  // namespace lockstep::test
