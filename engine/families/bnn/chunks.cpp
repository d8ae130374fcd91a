#include "engine/families/bnn/chunks.hpp"

namespace lockstep::engine::bnn {

kernels::BnnEvents layout_of(const Encoding& encoding, size_t count) {
  return {.count = static_cast<int>(count),
          .inputs = encoding.preprocessing.inputs(),
          .targets = static_cast<int>(encoding.target.columns.size()),
          .head = encoding.head()};
}

std::vector<float> chunks_of(const kernels::BnnEvents& layout, const EncodedSample& sample,
                             size_t first, size_t count) {
  constexpr size_t kChunk = kernels::kBnnChunk;
  const size_t inputs = layout.inputs;
  const size_t targets = layout.targets;
  std::vector<float> chunks(kernels::round_up(count, kChunk) * layout.rows());
  for (size_t e = 0; e < count; ++e) {
    float* column = &chunks[e / kChunk * kChunk * layout.rows() + e % kChunk];
    const size_t event = first + e;
    for (size_t i = 0; i < inputs; ++i) column[i * kChunk] = sample.inputs[event * inputs + i];
    column[inputs * kChunk] = 1;
    if (sample.weights.empty()) continue;
    for (size_t k = 0; k < targets; ++k) {
      column[(layout.target_row() + k) * kChunk] = sample.targets[event * targets + k];
    }
    column[layout.weight_row() * kChunk] = sample.weights[event];
  }
  return chunks;
}

}  // namespace lockstep::engine::bnn
