// Dropout masks depend on the seed, the replicate, the unit and the position in the epoch, so every
// back end draws the same ones.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

// One draw serves two neighbouring units for four events that lie eight apart, which is what one
// lane holds of a tensor-core accumulator.
struct Dropout {
  static constexpr int kSpan = 32;  // in events
  static constexpr int kSpacing = 8;

  Key key;
  uint32_t threshold;  // A unit is kept if its 16 bits reach this.
  float scale;         // Kept units are multiplied by this.
  int epoch;

  LOCKSTEP_PORTABLE static Dropout of_epoch(const TrainConfig& config, int epoch) {
    return {config.key, static_cast<uint32_t>(config.dropout * 65536), 1 / (1 - config.dropout),
            epoch};
  }

  // `position` is an event's index in the epoch, and among the first kSpacing of a span; spans
  // start at the batch's first event. Word j is for position + j * kSpacing: its low half is for
  // unit 2 * pair and its high half for the next.
  LOCKSTEP_PORTABLE Words bits(int layer, int position, int pair) const {
    return draw(key, Stream::kDropout, pair * (kMaxLayers + 1) + layer, position, epoch);
  }

  // Returns `scale` for one unit of one event, or 0 if it is dropped. It costs a whole draw.
  LOCKSTEP_PORTABLE float factor(int layer, int unit, int position, int batch_start) const {
    const int j = (position - batch_start) % kSpan / kSpacing;
    const Words drawn = bits(layer, position - j * kSpacing, unit >> 1);
    const uint32_t early = j == 0 ? drawn.word[0] : drawn.word[1];
    const uint32_t late = j == 2 ? drawn.word[2] : drawn.word[3];
    const uint32_t word = j < 2 ? early : late;
    return (word >> (unit & 1) * 16 & 0xFFFF) >= threshold ? scale : 0.0F;
  }
};

}  // namespace lockstep::kernels
