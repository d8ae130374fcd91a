// A NetworkGroup describes a model as plain networks, for programs that lack its family's code.
#pragma once

#include <cmath>

#include "engine/data/encoding.hpp"

namespace lockstep::engine {

// It turns encoded rows into the inputs of a network's first layer. Those are, in this order:
// sin(2 pi (f x + p)) for each continuous number x with each of its frequencies f and phases p, the
// dense inputs, and the table's vector for each category's index. An empty one changes nothing.
struct InputEmbedding {
  std::vector<float> frequencies, phases;  // [continuous number][frequency]
  std::vector<float> table;                // [level][width]

  size_t frequencies_per_number(const InputLayout& layout) const {
    return frequencies.size() / std::max<size_t>(layout.continuous.size(), 1);
  }
  size_t width(const InputLayout& layout) const {
    return table.size() / std::max(layout.levels, 1);
  }
  // `rows` is as Preprocessing::apply returns it. The result is [row][input].
  std::vector<float> apply(const InputLayout& layout, std::span<const float> rows) const;
};

// A group's networks have one shape and one encoding. A model's prediction is the sum, over all
// networks of all its groups, of `coefficient` times their probabilities or targets.
struct NetworkGroup {
  Encoding encoding;
  std::vector<int> widths;  // [the first layer's inputs, hidden layers..., outputs]
  std::string activation, neuron_input;
  std::vector<float> weights;  // [network][layer][input, and then the biases][output]
  double coefficient = 1;
  InputEmbedding embedding;  // A group that has one holds a single network.
  int fold = 0;              // Its networks did not train on this fold's events.

  size_t layers() const { return widths.size() - 1; }
  // Returns a layer's offset within one network. The offset of layers() is the network's size.
  size_t layer_start(size_t layer) const {
    size_t start = 0;
    for (size_t l = 0; l < layer; ++l) start += (widths[l] + size_t{1}) * widths[l + 1];
    return start;
  }
  size_t count() const { return weights.size() / std::max<size_t>(layer_start(layers()), 1); }
  std::span<const float> layer_weights(size_t network, size_t layer) const {
    return std::span(weights).subspan(network * layer_start(layers()) + layer_start(layer),
                                      layer_start(layer + 1) - layer_start(layer));
  }
};

// Returns f(x), where a neuron adds up f(weight) f(input).
inline float neuron_term(const std::string& neuron_input, float x) {
  if (neuron_input == "sum") return x;
  return neuron_input == "sqsum" ? x * x : std::abs(x);
}

inline size_t count_networks(const std::vector<NetworkGroup>& groups) {
  size_t count = 0;
  for (const NetworkGroup& group : groups) count += group.count();
  return count;
}

}  // namespace lockstep::engine
