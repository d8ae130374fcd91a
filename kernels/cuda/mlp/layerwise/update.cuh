// These functions take a chunk's gradient, and apply it if the chunk ends its batch. A weight's
// gradient is stored only if a batch has several chunks.
#pragma once

#include "kernels/cuda/mlp/layerwise/muon.cuh"

namespace lockstep::kernels::cuda::layerwise {

// Leaves both of each pair of bfloat16 values as floats.
__device__ __forceinline__ void split_pairs(Four& first, Four& second) {
  unrolled<4>([&](int i) {
    const uint32_t pair = __float_as_uint(first.at[i]);
    first.at[i] = __uint_as_float(pair << 16);
    second.at[i] = __uint_as_float(pair & 0xFFFF0000U);
  });
}

__device__ __forceinline__ void round_to_pairs(Four& first, const Four& second, uint32_t dither) {
  unrolled<4>([&](int i) {
    first.at[i] = __uint_as_float(__byte_perm(__float_as_uint(first.at[i]) + dither,
                                              __float_as_uint(second.at[i]) + dither, 0x7632));
  });
}

// An update fetches a strip's state, and later applies the gradient to it. This one only updates
// Muon's momentum.
template <class T>
class MomentumUpdate {
 public:
  // These are the first two rows, which hold all four while the moments are in pairs.
  struct Pairs {
    Four row[2];
  };

  __device__ __forceinline__ explicit MomentumUpdate(int l) : l_(l) {}

  __device__ __forceinline__ Pairs fetch(WeightStrip strip) const {
    return {{rows(strip).load(array(), 0), rows(strip).load(array(), 1)}};
  }

  __device__ __forceinline__ void apply(WeightStrip strip, Cells gradient, Pairs fetched) const {
    const OptimizerStep step = State<T>::own().step;
    const MomentFormat format = kIsHalf<T> ? State<T>::own().moments : MomentFormat{};
    const WeightRows own = rows(strip);
    own.clear_missing(gradient);
    unrolled<2>([&](int j) {
      Four upper = fetched.row[j];
      Four lower;
      if (format.reads_pairs) {
        split_pairs(upper, lower);
      } else {
        lower = own.load(array(), 2 + j);
      }
      unrolled<4>([&](int i) {
        gradient.row[j].at[i] = Muon::nesterov(step, upper.at[i], gradient.row[j].at[i]);
        gradient.row[2 + j].at[i] = Muon::nesterov(step, lower.at[i], gradient.row[2 + j].at[i]);
      });
      if (format.is_rounded) round_to_pairs(upper, lower, format.dither);
      if (!format.writes_pairs) {
        if (format.is_rounded) split_pairs(upper, lower);
        own.store(array(), 2 + j, lower);
      }
      own.store(array(), j, upper);
    });
    Momentum<T>(l_).store(strip, gradient);
  }

 private:
  __device__ static float* array() { return State<T>::own().job.first_moments; }
  __device__ WeightRows rows(WeightStrip strip) const { return {State<T>::own().layer(l_), strip}; }

  int l_;
};

struct StripState {
  Cells weights, first;
};

// With kInPairs, the step is known to be Adam's, on pairs of moments.
template <class T, class Rows, bool kInPairs>
class WeightUpdate {
 public:
  using Place = typename Rows::Strip;

  __device__ __forceinline__ explicit WeightUpdate(int l) : l_(l) {}

  __device__ __forceinline__ StripState fetch(Place strip) const {
    return {rows(strip).load(job().weights), rows(strip).load(job().first_moments)};
  }

  __device__ __forceinline__ void apply(Place strip, Cells gradient, StripState& moved) const {
    const State<T>& state = State<T>::own();
    OptimizerStep step = state.step;
    MomentFormat format = kIsHalf<T> ? state.moments : MomentFormat{};
    if (kInPairs) {
      step.rule = UpdateRule::kAdam;
      format = {true, true, true, format.dither};
    }
    const Rows own = rows(strip);
    own.clear_missing(gradient);
    unrolled<4>([&](int j) { move_row(step, format, own, j, gradient.row[j], moved); });
  }

  __device__ __forceinline__ void store(Place strip, const StripState& moved) const {
    rows(strip).store(job().weights, moved.weights);
    rows(strip).store(job().first_moments, moved.first);
  }

 private:
  __device__ static const MlpJob& job() { return State<T>::own().job; }
  __device__ Rows rows(Place strip) const { return {State<T>::own().layer(l_), strip}; }

  // Second moments outside of pairs pass through here a row at a time, which spares registers.
  __device__ __forceinline__ static void move_row(const OptimizerStep& step, MomentFormat format,
                                                  const Rows& rows, int j, const Four& gradient,
                                                  StripState& moved) {
    const bool has_second = step.rule == UpdateRule::kAdam;
    Four& first = moved.first.row[j];
    Four second{};
    if (format.reads_pairs) {
      split_pairs(first, second);
    } else if (has_second) {
      second = rows.load(job().second_moments, j);
    }
    unrolled<4>([&](int i) {
      step.apply<MathOf<T>>(moved.weights.row[j].at[i], first.at[i], second.at[i], gradient.at[i]);
    });
    if (format.is_rounded) round_to_pairs(first, second, format.dither);
    if (has_second && !format.writes_pairs) {
      if (format.is_rounded) split_pairs(first, second);
      rows.store(job().second_moments, j, second);
    }
  }

  int l_;
};

// Returns the sums of the batch's chunks so far.
template <class T>
__device__ __forceinline__ Cells gradient_of(int l, const Tile& tile, WeightStrip strip) {
  const State<T>& state = State<T>::own();
  Cells gradient = sums_of<T>(tile, strip);
  if (!state.chunk.starts_batch()) {
    const Cells earlier = WeightRows(state.layer(l), strip).load(state.gradient());
    for_each_cell([&](int j, int i) { gradient.row[j].at[i] += earlier.row[j].at[i]; });
  }
  return gradient;
}

template <class T>
__device__ __noinline__ void store_gradient(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  WeightStrips(tile).for_each([&](WeightStrip strip) {
    WeightRows(state.layer(l), strip).store(state.gradient(), gradient_of<T>(l, tile, strip));
  });
}

template <class T, class Update>
__device__ __noinline__ void update_tile(int l, const Tile tile) {
  const Update update(l);
  WeightStrips(tile).for_each([&](WeightStrip strip) { return update.fetch(strip); },
                              [&](WeightStrip strip, auto fetched) {
                                update.apply(strip, gradient_of<T>(l, tile, strip), fetched);
                                if constexpr (!std::is_same_v<Update, MomentumUpdate<T>>) {
                                  update.store(strip, fetched);
                                  State<T>::own().weights(l).store(strip, fetched.weights);
                                }
                              });
}

template <class T>
__device__ __forceinline__ void update_weights(int l, const Tile& tile) {
  const State<T>& state = State<T>::own();
  if (!state.chunk.ends_batch()) return store_gradient<T>(l, tile);
  if (state.job.config.uses_muon && l < state.job.shape.last()) {
    return update_tile<T, MomentumUpdate<T>>(l, tile);
  }
  if (kIsHalf<T> && state.moments.stays_in_pairs()) {
    return update_tile<T, WeightUpdate<T, WeightRows, kIsHalf<T>>>(l, tile);
  }
  update_tile<T, WeightUpdate<T, WeightRows, false>>(l, tile);
}

}  // namespace lockstep::kernels::cuda::layerwise
