// These functions finish a tile of the passes through the layers.
#pragma once

#include "kernels/cuda/mlp/layerwise/state.cuh"

namespace lockstep::kernels::cuda::layerwise {

// Copies the parameters that the passes read into the products' operands.
template <class T>
__device__ __noinline__ void cast_weights(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  const MlpLayer layer = state.layer(l);
  WeightStrips(tile).for_each(
      [&](WeightStrip strip) { return WeightRows(layer, strip).load(state.parameters()); },
      [&](WeightStrip strip, const Cells& cells) { state.store_weights(l, strip, cells); });
}

// Calls visit(strip, its units' sums) for a tile of a layer's outputs.
template <class T, class Visit>
__device__ __forceinline__ void for_each_sum(int l, const Tile& tile, Visit visit) {
  const State<T>& state = State<T>::own();
  const MlpLayer& layer = state.layer(l);
  const WarpStrips strips(tile);
  const Four biases = four_at(state.parameters(), layer.biases() + strips.first().column());
  strips.for_each([&](Strip strip) {
    Cells sums = sums_of<T>(tile, strip);
    for_each_cell([&](int j, int i) { sums.row[j].at[i] += biases.at[i]; });
    visit(strip, sums);
  });
}

template <class T>
__device__ __noinline__ void activate(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  const bool trains = state.trains();
  for_each_sum<T>(l, tile, [&](Strip strip, Cells& values) {
    Cells derivatives;
    with_activation(state.job.shape.activation, [&](auto function) {
      for_each_cell([&](int j, int i) {
        const auto response = decltype(function)::template at<MathOf<T>>(values.row[j].at[i]);
        values.row[j].at[i] = response.value;
        derivatives.row[j].at[i] = response.derivative;
      });
    });
    const Dropout& dropout = state.dropout;
    if (trains && dropout.threshold > 0) {
      const int position = state.chunk.start + strip.row(0);
      const Words pairs[2] = {dropout.bits(l, position, strip.column() / 2),
                              dropout.bits(l, position, strip.column() / 2 + 1)};
      for_each_cell([&](int j, int i) {
        const uint32_t bits = pairs[i / 2].word[j] >> i % 2 * 16 & 0xFFFF;
        const float factor = bits >= dropout.threshold ? dropout.scale : 0;
        values.row[j].at[i] *= factor;
        derivatives.row[j].at[i] *= factor;
      });
    }
    const Matrix<T> next = state.inputs(l + 1);
    const Matrix<T> deltas = state.deltas(l);
    next.store(strip, values);
    if (trains) deltas.store(strip, derivatives);
  });
}

template <class T>
__device__ __noinline__ void store_outputs(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  const int outputs = state.layer(l).outputs;
  const int events = state.chunk.rows();
  float* to = state.outputs_of(0);
  for_each_sum<T>(l, tile, [&](Strip strip, const Cells& sums) {
    for_each_cell([&](int j, int i) {
      if (strip.row(j) >= events || strip.column(i) >= outputs) return;
      row_of(to, strip.row(j), outputs)[strip.column(i)] = sums.row[j].at[i];
    });
  });
}

// Stores a strip of a layer's deltas, and their sums for its biases.
template <class T>
__device__ __forceinline__ void store_deltas(int l, Strip strip, const Cells& deltas) {
  const State<T>& state = State<T>::own();
  float* vector_sums = state.vector_sums(l, strip);
  state.deltas(l).store(strip, deltas);
  Four sums{};
  for_each_cell([&](int j, int i) { sums.at[i] += deltas.row[j].at[i]; });
  store_column_sums(vector_sums, strip, sums);
}

// Finds the deltas of the layer before.
template <class T>
__device__ __noinline__ void pass_deltas_back(int l, const Tile tile) {
  const Matrix<T> before = State<T>::own().deltas(l - 1);
  WarpStrips(tile).for_each(
      [&](Strip strip) { return before.load(strip); },
      [&](Strip strip, const auto& stored) {
        const Cells derivatives = stored.cells();
        Cells deltas = sums_of<T>(tile, strip);
        for_each_cell([&](int j, int i) { deltas.row[j].at[i] *= derivatives.row[j].at[i]; });
        store_deltas<T>(l - 1, strip, deltas);
      });
}

}  // namespace lockstep::kernels::cuda::layerwise
