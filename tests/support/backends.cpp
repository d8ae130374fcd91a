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
    device_ = engine::open_device({GetParam().device}, [](const std::string&) {});
  } catch (const InputError& error) {
    const char* required = std::getenv("LOCKSTEP_REQUIRE_GPU");
    if (GetParam().device == "cuda" && required != nullptr && std::string_view(required) == "1") {
      FAIL() << "LOCKSTEP_REQUIRE_GPU=1, but " << error.what();
    }
    GTEST_SKIP() << error.what();
  }
  if (const char* kib = std::getenv("LOCKSTEP_SHARED_KIB"); kib != nullptr && device_->is_gpu()) {
    limit_gpu({.shared_bytes = std::stoi(kib) << 10});
  }
}

void OnEachBackend::limit_gpu(const kernels::cuda::GpuLimits& limits) {
  device_ = kernels::cuda::make_cuda_device(0, device_->properties().host_threads, limits);
  if (is_mixed() && !device_->properties().has_tensor_cores) {
    GTEST_SKIP() << "this GPU has no mixed precision";
  }
}

std::unique_ptr<engine::Trainer> OnEachBackend::prepare(const engine::Events& events,
                                                        const std::string& objective,
                                                        const Names& varying) const {
  engine::TrainerOptions options{.seed = kSeed, .objective = objective, .varying = varying};
  options.settings.set("precision", GetParam().precision);
  return engine::create_family("mlp")->make_trainer(events, *device_, options);
}

std::vector<engine::Evaluation> OnEachBackend::train(
    const engine::Events& events, const std::string& objective,
    const std::vector<search::Config>& configs) const {
  return train_to_end(*prepare(events, objective), fresh(configs))->evaluate();
}

std::vector<double> numbers_of(const engine::Evaluation& evaluation) {
  std::vector<double> numbers;
  for (const engine::Measurement& metric : evaluation.metrics) numbers.push_back(metric.value);
  for (const engine::Curve& curve : evaluation.curves) {
    numbers.insert(numbers.end(), curve.values.begin(), curve.values.end());
  }
  return numbers;
}

std::vector<engine::Candidate> fresh(const std::vector<search::Config>& configs) {
  std::vector<engine::Candidate> candidates;
  candidates.reserve(configs.size());
  for (const search::Config& config : configs) candidates.push_back({config});
  return candidates;
}

std::unique_ptr<engine::Population> train_to_end(engine::Trainer& trainer,
                                                 std::span<const engine::Candidate> candidates) {
  std::unique_ptr<engine::Population> population = trainer.pack(candidates);
  population->advance(engine::Population::kToTheEnd, kernels::NeverStop());
  return population;
}

}  // namespace lockstep::test
