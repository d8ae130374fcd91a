// These functions take a chunk's gradient, and apply it if the chunk ends its batch. A weight's
// gradient is stored only if a batch has several chunks.
#pragma once

#include "kernels/cuda/mlp/layerwise/muon.cuh"

namespace lockstep::kernels::cuda::layerwise {

// Returns the sums of the batch's chunks so far.
template <class T>
__device__ __forceinline__ Cells gradient_of(const WeightRows& rows, const Tile& tile,
                                             WeightStrip strip) {
  const State<T>& state = State<T>::own();
  Cells gradient = sums_of<T>(tile, strip);
  if (!state.chunk.starts_batch()) {
    const Cells earlier = rows.load(state.gradient());
    for_each_cell([&](int j, int i) { gradient.row[j].at[i] += earlier.row[j].at[i]; });
  }
  rows.clear_missing(gradient);
  return gradient;
}

template <class T>
__device__ __noinline__ void store_gradient(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  WeightStrips(tile).for_each([&](WeightStrip strip) {
    const WeightRows rows(state.layer(l), strip);
    rows.store(state.gradient(), gradient_of<T>(rows, tile, strip));
  });
}

template <class T>
__device__ __noinline__ void take_momentum(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  const MlpLayer layer = state.layer(l);
  const OptimizerStep step = state.step;
  const Momentum<T> momentum(l);
  float* array = state.job.first_moments;
  WeightStrips(tile).for_each(
      [&](WeightStrip strip) { return WeightRows(layer, strip).load(array); },
      [&](WeightStrip strip, Cells moments) {
        const WeightRows rows(layer, strip);
        Cells cells = gradient_of<T>(rows, tile, strip);
        for_each_cell([&](int j, int i) {
          float& cell = cells.row[j].at[i];
          cell = Muon::nesterov(step, moments.row[j].at[i], cell);
        });
        rows.store(array, moments);
        momentum.store(strip, cells);
      });
}

// Leaves both of each pair of bfloat16 values as floats.
__device__ __forceinline__ void split_pairs(Cells& first, Cells& second) {
  for_each_cell([&](int j, int i) {
    const uint32_t pair = __float_as_uint(first.row[j].at[i]);
    first.row[j].at[i] = __uint_as_float(pair << 16);
    second.row[j].at[i] = __uint_as_float(pair & 0xFFFF0000U);
  });
}

__device__ __forceinline__ void round_to_pairs(Cells& first, const Cells& second, uint32_t dither) {
  for_each_cell([&](int j, int i) {
    first.row[j].at[i] =
        __uint_as_float(__byte_perm(__float_as_uint(first.row[j].at[i]) + dither,
                                    __float_as_uint(second.row[j].at[i]) + dither, 0x7632));
  });
}

template <class T>
__device__ __noinline__ void move_weights(int l, const Tile tile) {
  struct Fetched {
    Cells weights, first;
  };
  const State<T>& state = State<T>::own();
  const MlpJob& job = state.job;
  const MlpLayer layer = state.layer(l);
  WeightStrips(tile).for_each(
      [&](WeightStrip strip) {
        const WeightRows rows(layer, strip);
        return Fetched{rows.load(job.weights), rows.load(job.first_moments)};
      },
      [&](WeightStrip strip, Fetched fetched) {
        Cells& weights = fetched.weights;
        Cells& first = fetched.first;
        const WeightRows rows(layer, strip);
        const OptimizerStep step = state.step;
        const MomentFormat format = kIsHalf<T> ? state.moments : MomentFormat{};
        const bool has_second = step.rule == UpdateRule::kAdam;
        Cells second{};
        if (format.reads_pairs) {
          split_pairs(first, second);
        } else if (has_second) {
          second = rows.load(job.second_moments);
        }
        const Cells gradient = gradient_of<T>(rows, tile, strip);
        for_each_cell([&](int j, int i) {
          step.apply<MathOf<T>>(weights.row[j].at[i], first.row[j].at[i], second.row[j].at[i],
                                gradient.row[j].at[i]);
        });
        rows.store(job.weights, weights);
        state.weights(l).store(strip, weights);
        if (format.is_rounded) round_to_pairs(first, second, format.dither);
        if (has_second && !format.writes_pairs) {
          if (format.is_rounded) split_pairs(first, second);
          rows.store(job.second_moments, second);
        }
        rows.store(job.first_moments, first);
      });
}

template <class T>
__device__ __forceinline__ void update_weights(int l, const Tile& tile) {
  if (!State<T>::own().chunk.ends_batch()) return store_gradient<T>(l, tile);
  const MlpJob& job = State<T>::own().job;
  if (job.config.uses_muon && l < job.shape.last()) return take_momentum<T>(l, tile);
  move_weights<T>(l, tile);
}

// Updates four floats of the vectors, from the sums of the chunk's strips.
template <class T>
__device__ __noinline__ void update_vectors(int position) {
  const State<T>& state = State<T>::own();
  const MlpJob& job = state.job;
  const MlpShape& shape = job.shape;
  int l = 0;
  while (l < shape.depth && position >= state.layout.vector_starts[l + 1]) ++l;
  const int index = position - state.layout.vector_starts[l] +
                    (l < shape.depth ? state.layer(l).biases() : shape.embedding.offset);
  Four weights = four_at(job.weights, index);
  Four first = four_at(job.first_moments, index);
  Four second = four_at(job.second_moments, index);
  Four gradient = state.chunk.starts_batch() ? Four{} : four_at(state.gradient(), index);
  const int rows = state.rows();
#pragma unroll 8
  for (int top = 0; top < rows; top += kStripRows) {
    const Four part = four_at(state.vector_sums(0, {top, 0}), position);
    unrolled<4>([&](int i) { gradient.at[i] += part.at[i]; });
  }
  if (!state.chunk.ends_batch()) {
    four_at(state.gradient(), index) = gradient;
    return;
  }
  // Of these, only the gains decay.
  OptimizerStep step = state.step;
  if (l == shape.depth) step = step.faster(job.config.embedding_rate);
  if (l < shape.depth || index >= shape.embedding.frequencies_at()) step = step.for_biases();
  unrolled<4>([&](int i) {
    step.apply<MathOf<T>>(weights.at[i], first.at[i], second.at[i], gradient.at[i]);
  });
  four_at(job.weights, index) = weights;
  four_at(job.first_moments, index) = first;
  four_at(job.second_moments, index) = second;
}

// No barrier need follow this, unless it ends a segment.
template <class T>
__device__ __noinline__ void update_average(float fraction, bool ends_epoch) {
  const MlpJob& job = State<T>::own().job;
  const int table = job.shape.size_without_table();
  const int end = ends_epoch ? job.shape.size() : table;
  // A thread has several loads in flight, each in its own part of the arrays.
  constexpr int kParts = 4;
  const int part = 4 * divide_up(end, 4 * kParts);
  for_each_in_group<T>(part / 4, [&](int64_t quarter) {
    const auto index = [&](int k) { return 4 * static_cast<int>(quarter) + k * part; };
    Four moved[kParts] = {};
    Four now[kParts] = {};
    unrolled<kParts>([&](int k) {
      if (index(k) >= end) return;
      moved[k] = four_at(job.average, index(k));
      now[k] = four_at(job.weights, index(k));
    });
    unrolled<kParts>([&](int k) {
      unrolled<4>([&](int i) { moved[k].at[i] += fraction * (now[k].at[i] - moved[k].at[i]); });
      if (index(k) < end) four_at(job.average, index(k)) = index(k) < table ? moved[k] : now[k];
    });
  });
}

}  // namespace lockstep::kernels::cuda::layerwise
