// This header measures the fraction of hidden units that are saturated or dead, which means that
// their derivative is near 0 on nearly every probe event.
#pragma once

#include "kernels/common/mlp/fp32_network.hpp"

namespace lockstep::kernels {

constexpr int kProbeEvents = 256;
constexpr float kFlatDerivative = 0.01F;
constexpr float kFlatFraction = 0.95F;

// The scratch of an Fp32Network holds its buffers, and then its gradient.
template <int kRows>
LOCKSTEP_PORTABLE size_t fp32_scratch_floats(const MlpShape& shape) {
  return static_cast<size_t>(Fp32Layout<kRows>::of(shape).size) + shape.size();
}

// `network` holds the best weights. `flat` has room for a count for each hidden unit.
template <class Team, class Forward>
LOCKSTEP_PORTABLE void measure_saturation(Team& team, Forward& network, const EventView& events,
                                          const MlpJob& job, float* flat) {
  constexpr int kRows = Team::kChunkRows;
  const MlpShape& shape = job.shape;
  const Shuffle shuffle = Shuffle::of_epoch(job.config.key, 0, events.count);
  const int probes = lesser(kProbeEvents, events.count);

  int units = 0;
  for (int start = 0; start < probes; start += kRows) {
    const int rows = lesser(kRows, probes - start);
    units = 0;
    network.forward(network.gather(events, shuffle, start, rows), rows, [&](int l) {
      const HiddenUnits layer = network.units(l, rows);
      team.for_each(shape.layers[l].outputs, [&](int unit) {
        float count = start == 0 ? 0 : flat[units + unit];
        for (int row = 0; row < rows; ++row) {
          count +=
              fabsf(layer.derivatives[row * layer.stride + unit]) < kFlatDerivative ? 1.0F : 0.0F;
        }
        flat[units + unit] = count;
      });
      units += shape.layers[l].outputs;
    });
  }

  double saturated = 0;
  for (int unit = team.rank(); unit < units; unit += team.size()) {
    saturated += flat[unit] >= kFlatFraction * static_cast<float>(probes) ? 1 : 0;
  }
  saturated = team.sum(saturated);
  if (team.leads()) {
    job.progress->saturated_fraction = static_cast<float>(saturated / greater(units, 1));
  }
}

// Does the same with an Fp32Forward, which needs fp32_scratch_floats() of scratch.
template <class Team>
LOCKSTEP_PORTABLE void measure_saturation(Team& team, const EventView& events, const MlpJob& job) {
  Fp32Forward<Team> network(team, job.shape, job.best_weights, job.scratch);
  measure_saturation(team, network, events, job,
                     job.scratch + Fp32Layout<Team::kChunkRows>::of(job.shape).size);
}

}  // namespace lockstep::kernels
