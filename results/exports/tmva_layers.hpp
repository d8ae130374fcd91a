// A network with its preprocessing, as the plain layers that TMVA's MLP has.
#pragma once

#include "engine/models/networks.hpp"

namespace lockstep {

struct TmvaLayer {
  size_t outputs;
  std::vector<double> weights;  // [input, and then the biases][output]

  size_t inputs() const { return weights.size() / outputs - 1; }
};

// TMVA's Normalize maps this range to -1 and 1, and does not clip.
struct TmvaRange {
  float low, high;

  static TmvaRange of(const Scaling& scaling);
};

// Whether it clips its inputs near their range in training.
bool is_bounded(const NetworkGroup& group);
// Whether layers in front of it can do that. TMVA has one activation for all, and it takes ReLU.
bool can_clip_in_layers(const NetworkGroup& group);

// From Normalize's results to a logit, logits or targets.
std::vector<TmvaLayer> tmva_layers(const NetworkGroup& group);

}  // namespace lockstep
