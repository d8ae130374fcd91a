// These functions find a chunk's loss, and the output layer's deltas.
#pragma once

#include "kernels/cuda/mlp/layerwise/layers.cuh"

namespace lockstep::kernels::cuda::layerwise {

// A warp's lanes share these outputs of one event.
struct WarpOutputs : OutputSpan {
  static constexpr int kStep = kWarpSize;

  __device__ static int begin() { return lane_index(); }

  __device__ static float sum(float own) { return warp_sum(own); }

  __device__ static float max(float own) {
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      own = greater(own, __shfl_xor_sync(kFullMask, own, distance));
    }
    return own;
  }
};

// It fetches what a row's loss needs, which may be well before the row's outputs are ready.
template <class T>
class RowLoss {
 public:
  __device__ __forceinline__ void fetch(int row, int event) {
    const State<T>& state = State<T>::own();
    const EventView& train = state.launch.problem.train;
    row_ = row;
    weight_ = train.weights[event];
    targets_.all = row_of(train.targets, event, train.target_count);
    targets_.first = targets_.all[0];
  }

  // Turns the outputs into their deltas, and adds the weighted loss to the row's sum. No other
  // thread adds to it meanwhile, but an atomic addition needs no wait.
  template <class Outputs>
  __device__ __forceinline__ void differentiate(Outputs z) const {
    const State<T>& state = State<T>::own();
    const EventView& train = state.launch.problem.train;
    const bool exists = row_ < state.chunk.rows();
    const float loss = state.job.config.loss.template differentiate<MathOf<T>>(
        train.head, train.regression, z, targets_);
    const float scale = weight_ * state.launch.delta_scale;
    for (int k = Outputs::begin(); k < z.count; k += Outputs::kStep) {
      z[k] = exists ? z[k] * scale : 0;
    }
    if (exists && Outputs::begin() == 0) atomicAdd(&sum(), double{weight_ * loss});
  }

 private:
  struct Targets {
    const float* all;
    float first;

    __device__ float operator[](int k) const { return k == 0 ? first : all[k]; }
  };

  __device__ double& sum() const {
    return State<T>::own().template array<double>(State<T>::own().layout.losses)[row_];
  }

  int row_ = 0;
  float weight_ = 0;
  Targets targets_{};
};

template <class T, class Outputs>
__device__ __forceinline__ void differentiate_row(int row, Outputs z) {
  RowLoss<T> loss;
  loss.fetch(row, State<T>::own().events()[row]);
  loss.differentiate(z);
}

// One tile has all outputs of its rows, and a thread takes a row.
template <class T>
__device__ __noinline__ void differentiate_few_outputs(int l, const Tile tile) {
  const int outputs = State<T>::own().layer(l).outputs;
  float* logits = sum_at<T>(tile, 0, kFewOutputs);  // [output][row of the tile]
  const auto logit = [&](Strip strip, int j, int i) -> float& {
    return logits[strip.column(i) * tile.rows + strip.row(j) - tile.top];
  };
  for_each_sum<T>(l, tile, [&](Strip strip, const Cells& sums) {
    for_each_cell([&](int j, int i) {
      if (strip.column(i) < outputs) logit(strip, j, i) = sums.row[j].at[i];
    });
  });
  __syncthreads();
  if (const int row = BlockTeam::rank(); row < tile.rows) {
    differentiate_row<T>(tile.top + row, OutputSpan{logits + row, tile.rows, outputs});
  }
  __syncthreads();
  WarpStrips(tile).for_each([&](Strip strip) {
    Cells deltas;
    for_each_cell([&](int j, int i) {
      deltas.row[j].at[i] = strip.column(i) < outputs ? logit(strip, j, i) : 0;
    });
    store_deltas<T>(l, strip, deltas);
  });
}

template <class T>
__device__ __forceinline__ float* logits_of(int l, int row) {
  const State<T>& state = State<T>::own();
  return row_of(state.template array<float>(state.layout.logits), row, state.layer(l).stride());
}

template <class T>
__device__ __noinline__ void store_logits(int l, const Tile tile) {
  for_each_sum<T>(l, tile, [&](Strip strip, const Cells& sums) {
    unrolled<4>(
        [&](int j) { four_at(logits_of<T>(l, strip.row(j)), strip.column()) = sums.row[j]; });
  });
}

// A warp takes each of the tile's rows, with all its stored logits. Their padding is 0.
template <class T>
__device__ __noinline__ void differentiate_many_outputs(int l, const Tile tile) {
  const MlpLayer layer = State<T>::own().layer(l);
  for (int row = tile.top + warp_index(); row < tile.top + tile.rows; row += warp_count()) {
    differentiate_row<T>(row, WarpOutputs{{logits_of<T>(l, row), 1, layer.outputs}});
  }
  __syncthreads();
  const int width = warp_count() * kStripColumns;
  for (int left = 0; left < layer.stride(); left += width) {
    const Tile part{tile.top, left, tile.rows, lesser(width, layer.stride() - left)};
    WarpStrips(part).for_each([&](Strip strip) {
      Cells deltas;
      unrolled<4>(
          [&](int j) { deltas.row[j] = four_at(logits_of<T>(l, strip.row(j)), strip.column()); });
      store_deltas<T>(l, strip, deltas);
    });
  }
}

}  // namespace lockstep::kernels::cuda::layerwise
