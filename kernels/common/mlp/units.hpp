// These are the element-wise steps of a hidden layer in float32. Each ends with a barrier.
#pragma once

#include "kernels/common/mlp/dropout.hpp"

namespace lockstep::kernels {

// Both matrices are [rows][stride], with a row for each event of a chunk.
struct HiddenUnits {
  float* values;
  float* derivatives;
  int rows, stride;
};

// On entry, the derivatives hold each unit's input.
template <class Team>
LOCKSTEP_PORTABLE void activate(Team& team, Activation activation, const HiddenUnits& units) {
  auto* derivatives = Team::lanes(units.derivatives);
  auto* values = Team::lanes(units.values);
  const int count = units.rows * units.stride / Team::kLanes;
  with_activation(activation, [&](auto function) {
    team.for_each(count, [=](int i) {
      const auto response = decltype(function)::template at<typename Team::Math>(derivatives[i]);
      values[i] = response.value;
      derivatives[i] = response.derivative;
    });
  });
  team.sync();
}

// The first row is at position `start` of the epoch, and starts a span. `noise` has 16 bits for
// each unit, in whole spans.
template <class Team>
LOCKSTEP_PORTABLE void drop(Team& team, const Dropout dropout, int layer, int start,
                            const HiddenUnits units, uint32_t* noise) {
  const int pairs = units.stride / 2;
  for (int span = 0; span < units.rows; span += Dropout::kSpan) {
    const int leaders = lesser(Dropout::kSpacing, units.rows - span);
    team.for_each_cell(leaders, pairs, [=](int row, int pair) {
      const Words bits = dropout.bits(layer, start + span + row, pair);
      LOCKSTEP_UNROLL
      for (int j = 0; j < 4; ++j) {
        noise[(span + row + j * Dropout::kSpacing) * pairs + pair] = bits.word[j];
      }
    });
  }
  team.sync();
  const auto* halves = reinterpret_cast<const uint16_t*>(noise);
  team.for_each(units.rows * units.stride, [=](int i) {
    const float factor = halves[i] >= dropout.threshold ? dropout.scale : 0.0F;
    units.values[i] *= factor;
    units.derivatives[i] *= factor;
  });
  team.sync();
}

// Puts the units through a neuron input rule, for the next layer to read.
template <class Team>
LOCKSTEP_PORTABLE void apply_input_rule(Team& team, NeuronInput rule, const HiddenUnits& units) {
  using Lanes = Team::Lanes;
  Lanes* derivatives = Team::lanes(units.derivatives);
  Lanes* values = Team::lanes(units.values);
  team.for_each(units.rows * units.stride / Team::kLanes, [=](int i) {
    const ValueAndDerivative<Lanes> term =
        term_of(rule, ValueAndDerivative<Lanes>{values[i], derivatives[i]});
    values[i] = term.value;
    derivatives[i] = term.derivative;
  });
  team.sync();
}

// Does the same for weights or inputs. `to` may be `from`.
template <class Team, class T>
LOCKSTEP_PORTABLE void apply_input_rule(Team& team, NeuronInput rule, T* to, const T* from,
                                        int count) {
  team.for_each(count, [=](int i) { to[i] = term_of(rule, from[i]).value; });
  team.sync();
}

}  // namespace lockstep::kernels
