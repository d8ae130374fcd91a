// These functions take a chunk's gradient, and apply it if the chunk ends its batch. A
// weight's gradient is stored only if a batch has several chunks, or under Muon.
#pragma once

#include "kernels/common/mlp/muon.hpp"
#include "kernels/cuda/mlp/layerwise/state.cuh"

namespace lockstep::kernels::cuda::layerwise {

// Leaves the Nesterov momentum in the gradient's buffer, and the strip's sum of its squares.
template <class T>
__device__ __forceinline__ void take_momentum(int l, Strip strip, Cells& gradient) {
  const State<T>& state = State<T>::own();
  const WeightRows rows(state.layer(l), strip);
  const OptimizerStep step = state.step;
  Cells moments = rows.load(state.job.first_moments);
  rows.clear_missing(gradient);
  float squares = 0;
  for_each_cell([&](int j, int i) {
    float& cell = gradient.row[j].at[i];
    cell = Muon::nesterov(step, moments.row[j].at[i], cell);
    squares += cell * cell;
  });
  rows.store(state.job.first_moments, moments);
  rows.store(state.gradient(), gradient);
  squares = warp_sum(squares);
  const int index = (strip.top / kStripRows * state.layer(l).stride() + strip.left) / kStripColumns;
  if (lane_index() == 0)
    state.template array<float>(state.layout.layers[l].squares)[index] = squares;
}

template <class T>
__device__ __forceinline__ void move_weights(int l, Strip strip, Cells& gradient) {
  const State<T>& state = State<T>::own();
  const WeightRows rows(state.layer(l), strip);
  const OptimizerStep step = state.step;
  float* const arrays[3] = {state.job.weights, state.job.first_moments, state.job.second_moments};
  const Matrix<T> operand = state.weights(l);
  const bool has_second = step.rule == UpdateRule::kAdam;
  Cells weights = rows.load(arrays[0]);
  Cells first = rows.load(arrays[1]);
  Cells second = has_second ? rows.load(arrays[2]) : Cells{};
  rows.clear_missing(gradient);
  for_each_cell([&](int j, int i) {
    step.apply<MathOf<T>>(weights.row[j].at[i], first.row[j].at[i], second.row[j].at[i],
                          gradient.row[j].at[i]);
  });
  rows.store(arrays[0], weights);
  rows.store(arrays[1], first);
  if (has_second) rows.store(arrays[2], second);
  operand.store(strip, weights);
}

template <class T>
__device__ __forceinline__ bool trains_by_muon(int l) {
  const MlpJob& job = State<T>::own().job;
  return job.config.uses_muon && l < job.shape.last();
}

template <class T>
__device__ __noinline__ void prefetch_state(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  prefetch(state.job.first_moments, state.layer(l), tile);
  if (trains_by_muon<T>(l)) return;
  prefetch(state.job.weights, state.layer(l), tile);
  if (state.step.rule == UpdateRule::kAdam)
    prefetch(state.job.second_moments, state.layer(l), tile);
}

template <class T>
__device__ __noinline__ void update_weights(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  const MlpLayer& layer = state.layer(l);
  const bool uses_muon = trains_by_muon<T>(l);
  WarpStrips(tile).for_each([&](Strip strip) {
    Cells gradient = sums_of<T>(tile, strip);
    if (!state.chunk.starts_batch()) {
      const Cells earlier = WeightRows(layer, strip).load(state.gradient());
      for_each_cell([&](int j, int i) { gradient.row[j].at[i] += earlier.row[j].at[i]; });
    }
    if (!state.chunk.ends_batch()) {
      WeightRows(layer, strip).store(state.gradient(), gradient);
    } else if (uses_muon) {
      take_momentum<T>(l, strip, gradient);
    } else {
      move_weights<T>(l, strip, gradient);
    }
  });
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
  const float* __restrict__ weights = job.weights;
  float* __restrict__ average = job.average;
  const int table = job.shape.size_without_table();
  for_each_in_group<T>((ends_epoch ? job.shape.size() : table) / 4, [&](int64_t quarter) {
    const int index = 4 * static_cast<int>(quarter);
    Four moved = four_at(average, index);
    const Four now = four_at(weights, index);
    unrolled<4>([&](int i) { moved.at[i] += fraction * (now.at[i] - moved.at[i]); });
    four_at(average, index) = index < table ? moved : now;
  });
}

}  // namespace lockstep::kernels::cuda::layerwise
