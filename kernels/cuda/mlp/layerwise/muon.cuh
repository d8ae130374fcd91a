// These functions finish a tile of one of Muon's matrices.
#pragma once

#include "kernels/common/mlp/muon.hpp"
#include "kernels/cuda/mlp/layerwise/state.cuh"

namespace lockstep::kernels::cuda::layerwise {

// The gradient's buffer holds the Nesterov momentum.
template <class T>
__device__ __noinline__ void normalise_direction(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  const MlpLayer layer = state.layer(l);
  const float* parts = state.template array<float>(state.layout.layers[l].squares);
  float squares = 0;
#pragma unroll 4
  for (int i = lane_index(); i < LayerwiseLayout::strips_in(layer); i += kWarpSize) {
    squares += parts[i];
  }
  const float scale = Muon::inverse_norm(warp_sum(squares));
  const Matrix<T> direction = state.direction(l, 0);
  const float* momentum = state.gradient();
  WarpStrips(tile).for_each([&](Strip strip) { return WeightRows(layer, strip).load(momentum); },
                            [&](Strip strip, Cells cells) {
                              for_each_cell([&](int j, int i) { cells.row[j].at[i] *= scale; });
                              direction.store(strip, cells);
                            });
}

// A symmetric matrix has tiles only on its diagonal and above.
template <class T>
__device__ __forceinline__ void store_symmetric(const Matrix<T>& to, const Tile& tile, Strip strip,
                                                const Cells& cells) {
  to.store(strip, cells);
  if (tile.top != tile.left) to.store_transposed(strip, cells);
}

template <class T>
__device__ __noinline__ void store_gram(int l, const Tile tile) {
  const Matrix<T> gram = State<T>::own().gram(l);
  WarpStrips(tile).for_each(
      [&](Strip strip) { store_symmetric(gram, tile, strip, sums_of<T>(tile, strip)); });
}

template <class T>
__device__ __noinline__ void store_direction(int l, int round, const Tile tile) {
  const Matrix<T> next = State<T>::own().direction(l, round + 1);
  WarpStrips(tile).for_each([&](Strip strip) { next.store(strip, sums_of<T>(tile, strip)); });
}

// The sums are the square of the Gram matrix.
template <class T>
__device__ __noinline__ void store_factor(int l, int round, const Tile tile) {
  const Matrix<T> gram = State<T>::own().gram(l);
  const Matrix<T> factor = State<T>::own().factor(l);
  const Muon::Round polynomial = Muon::round(round);
  WarpStrips(tile).for_each([&](Strip strip) { return gram.load(strip); },
                            [&](Strip strip, const auto& stored) {
                              const Cells of_gram = stored.cells();
                              Cells cells = sums_of<T>(tile, strip);
                              for_each_cell([&](int j, int i) {
                                cells.row[j].at[i] =
                                    polynomial.quintic * cells.row[j].at[i] +
                                    polynomial.cubic * of_gram.row[j].at[i] +
                                    (strip.row(j) == strip.column(i) ? polynomial.linear : 0);
                              });
                              store_symmetric(factor, tile, strip, cells);
                            });
}

// The sums are the last round's direction.
template <class T>
__device__ __noinline__ void move_along_direction(int l, const Tile tile) {
  const State<T>& state = State<T>::own();
  const MlpLayer layer = state.layer(l);
  const float size = Muon::step_size(layer, state.rate);
  const float keep = state.step.keep;
  float* array = state.job.weights;
  const Matrix<T> operand = state.weights(l);
  WarpStrips(tile).for_each([&](Strip strip) { return WeightRows(layer, strip).load(array); },
                            [&](Strip strip, Cells weights) {
                              const WeightRows rows(layer, strip);
                              Cells direction = sums_of<T>(tile, strip);
                              rows.clear_missing(direction);
                              for_each_cell([&](int j, int i) {
                                weights.row[j].at[i] =
                                    keep * weights.row[j].at[i] - size * direction.row[j].at[i];
                              });
                              rows.store(array, weights);
                              operand.store(strip, weights);
                            });
}

}  // namespace lockstep::kernels::cuda::layerwise
