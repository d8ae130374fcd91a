// This header rescales initial weights for a neuron input rule whose terms are never negative.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

// Such terms do not cancel, so a wide layer would start saturated. Each neuron is scaled until
// inputs of 1 give it z = f(init_scale). A bias of 0 would have no gradient, and takes the value of
// the neuron's first weight.
template <class Team>
LOCKSTEP_PORTABLE void balance_initial_terms(Team& team, const MlpJob& job) {
  const NeuronInput rule = job.shape.neuron_input;
  if (rule == NeuronInput::kSum) return;
  team.sync();
  for (int l = 0; l < job.shape.depth; ++l) {
    const Layer layer = job.shape.layers[l];
    team.for_each(layer.outputs, [&](int unit) {
      const auto link = [&](int input) -> float& {
        return job.weights[layer.offset + input * layer.stride() + unit];
      };
      if (link(layer.inputs) == 0) link(layer.inputs) = link(0);
      float z = 0;
      for (int i = 0; i <= layer.inputs; ++i) z += term_of(rule, link(i)).value;
      const float norm = rule == NeuronInput::kSquares ? sqrtf(z) : z;
      const float factor = norm > 0 ? job.recipe.init_scale / norm : 1;
      for (int i = 0; i <= layer.inputs; ++i) link(i) *= factor;
    });
  }
}

}  // namespace lockstep::kernels
