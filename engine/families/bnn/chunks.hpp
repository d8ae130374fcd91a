// This file lays encoded events out in the chunks that kernels::BnnEvents describes.
#pragma once

#include "engine/data/encoding.hpp"
#include "kernels/common/bnn/network.hpp"

namespace lockstep::engine::bnn {

// Returns the sizes alone, without any chunks or weights.
kernels::BnnEvents layout_of(const Encoding& encoding, size_t count);

// Returns whole chunks for `count` events from `first`. Absent targets and weights become 0.
std::vector<float> chunks_of(const kernels::BnnEvents& layout, const EncodedSample& sample,
                             size_t first, size_t count);

}  // namespace lockstep::engine::bnn
