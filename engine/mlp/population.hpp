// MLP candidates packed into shared device arrays.
#pragma once

#include "engine/arena.hpp"
#include "engine/encoding.hpp"
#include "engine/family.hpp"
#include "kernels/common/mlp/kernels.hpp"

namespace lockstep::mlp {

// What the populations of one engine share.
struct Workshop {
  kernels::Device& device;
  Arena& arena;
  kernels::MlpKernels& kernels;
  const kernels::MlpProblem& problem;
  const Encoding& encoding;
  uint64_t seed;
};

struct Footprint {
  size_t bytes = 0;
  size_t curve_bytes = 0;  // among them
};

// The most device memory that a candidate takes in a population.
Footprint footprint(const Workshop& workshop, const Config& config);

std::unique_ptr<Population> make_population(const Workshop& workshop,
                                            std::span<const Candidate> candidates);

}  // namespace lockstep::mlp
