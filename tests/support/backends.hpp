// This fixture runs a test on every instruction set and GPU precision.
#pragma once

#include <gtest/gtest.h>

#include "engine/registry.hpp"
#include "kernels/cuda/device.hpp"

namespace lockstep::test {

using Changes = std::vector<search::Config::Entry>;

struct Backend {
  std::string name, device, precision;
};

void PrintTo(const Backend& backend, std::ostream* to);  // NOLINT: GoogleTest looks for this name
std::vector<Backend> all_backends();
std::vector<Backend> gpu_backends();
// These suit arithmetic that has one precision.
std::vector<Backend> backends_without_tensor_cores();
// Returns the GPU's back ends, and then the CPU with its best instruction set.
std::vector<Backend> fastest_backends();

// Skips the test if this machine lacks the back end. With LOCKSTEP_REQUIRE_GPU=1, a missing GPU
// fails it instead. LOCKSTEP_SHARED_KIB gives a GPU's blocks no more shared memory than that.
class OnEachBackend : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;

  // Replaces the device.
  void limit_gpu(const kernels::cuda::GpuLimits& limits);
  static bool is_mixed() { return GetParam().precision == "mixed"; }
  std::unique_ptr<engine::Trainer> prepare(const engine::Events& events,
                                           const std::string& objective,
                                           const Names& varying = {}) const;
  // Trains the configurations to their ends in one population.
  std::vector<engine::Evaluation> train(const engine::Events& events, const std::string& objective,
                                        const std::vector<search::Config>& configs) const;

  std::unique_ptr<kernels::Device> device_;
};

// Returns every number of an evaluation but its time.
std::vector<double> numbers_of(const engine::Evaluation& evaluation);

std::vector<engine::Candidate> fresh(const std::vector<search::Config>& configs);
// Packs the candidates, and trains them to their ends.
std::unique_ptr<engine::Population> train_to_end(engine::Trainer& trainer,
                                                 std::span<const engine::Candidate> candidates);

}  // namespace lockstep::test
