// Encoded events in the chunks that kernels::BnnEvents describes.
#pragma once

#include "engine/data/encoding.hpp"
#include "kernels/common/bnn/network.hpp"

namespace lockstep::bnn {

// Without any chunks or weights.
kernels::BnnEvents outline_of(const Encoding& encoding, size_t count);

// Whole chunks for `count` events from `first`. Without targets and weights, those are 0.
std::vector<float> chunks_of(const kernels::BnnEvents& outline, const EncodedSample& sample,
                             size_t first, size_t count);

}  // namespace lockstep::bnn
