// These functions finish a tile of one of Muon's matrices.
#pragma once

#include "kernels/common/mlp/muon.hpp"
#include "kernels/cuda/mlp/layerwise/state.cuh"

namespace lockstep::kernels::cuda::layerwise {

// This is a layer's Nesterov momentum, in the place of its first direction. Its norm is not known
// until all strips are, so each is stored with a norm of 1, beside its sum of squares.
template <class T>
class Momentum {
 public:
  struct Fetched {
    typename Matrix<T>::Stored stored;
    float upper_squares, lower_squares;
  };

  __device__ __forceinline__ explicit Momentum(int l) {
    const State<T>& state = State<T>::own();
    matrix_ = state.direction(l, 0);
    squares_ = state.template array<float>(state.layout.layers[l].squares);
    across_ = divide_up(state.layer(l).outputs, int{kWeightStripColumns});
  }

  __device__ __forceinline__ void store(WeightStrip strip, Cells& cells) const {
    float squares = 0;
    for_each_cell([&](int j, int i) { squares += cells.row[j].at[i] * cells.row[j].at[i]; });
    squares = warp_sum(squares);
    if (lane_index() == 0) squares_at(strip.top, strip.left) = squares;
    const float scale = MathOf<T>::rsqrt(squares + kAdamEpsilon * kAdamEpsilon);
    for_each_cell([&](int j, int i) { cells.row[j].at[i] *= scale; });
    matrix_.store(strip, cells);
  }

  __device__ __forceinline__ float inverse_norm() const {
    float squares = 0;
#pragma unroll 4
    for (int i = lane_index(); i < matrix_.rows / WeightStrip::kRows * across_; i += kWarpSize) {
      squares += squares_[i];
    }
    return Muon::inverse_norm(warp_sum(squares));
  }

  __device__ bool has(Strip strip) const {
    return strip.top < matrix_.rows && strip.left < across_ * kWeightStripColumns;
  }

  __device__ __forceinline__ Fetched fetch(Strip strip) const {
    return {matrix_.load(strip), squares_at(strip.top, strip.left),
            squares_at(strip.top + WeightStrip::kRows, strip.left)};
  }

  __device__ __forceinline__ static Cells normalised(const Fetched& fetched, float inverse_norm) {
    const float upper = inverse_norm * Muon::norm(fetched.upper_squares);
    const float lower = inverse_norm * Muon::norm(fetched.lower_squares);
    Cells cells = fetched.stored.cells();
    for_each_cell([&](int j, int i) { cells.row[j].at[i] *= j < 2 ? upper : lower; });
    return cells;
  }

 private:
  __device__ float& squares_at(int row, int column) const {
    return squares_[row / WeightStrip::kRows * across_ + column / kWeightStripColumns];
  }

  Matrix<T> matrix_;
  float* squares_;
  int across_;
};

template <class T>
__device__ __noinline__ void normalise_direction(int l, const Tile tile) {
  const Momentum<T> momentum(l);
  const float inverse_norm = momentum.inverse_norm();
  const Matrix<T> direction = State<T>::own().direction(l, 0);
  WarpStrips(tile).for_each([&](Strip strip) { return momentum.fetch(strip); },
                            [&](Strip strip, const auto& fetched) {
                              direction.store(strip, momentum.normalised(fetched, inverse_norm));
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

// direction_of(strip) gives the last round's direction.
template <class T, class Direction>
__device__ __forceinline__ void move_along(int l, const Tile& tile, Direction direction_of) {
  const State<T>& state = State<T>::own();
  const MlpLayer layer = state.layer(l);
  const float size = Muon::step_size(layer, state.rate);
  const float keep = state.step.keep;
  float* array = state.job.weights;
  WeightStrips(tile).for_each(
      [&](WeightStrip strip) { return WeightRows(layer, strip).load(array); },
      [&](WeightStrip strip, Cells weights) {
        const WeightRows rows(layer, strip);
        Cells direction = direction_of(strip);
        rows.clear_missing(direction);
        for_each_cell([&](int j, int i) {
          weights.row[j].at[i] = keep * weights.row[j].at[i] - size * direction.row[j].at[i];
        });
        rows.store(array, weights);
        state.store_weights(l, strip, weights);
      });
}

template <class T>
__device__ __noinline__ void move_along_sums(int l, const Tile tile) {
  move_along<T>(l, tile, [&](WeightStrip strip) { return sums_of<T>(tile, strip); });
}

}  // namespace lockstep::kernels::cuda::layerwise
