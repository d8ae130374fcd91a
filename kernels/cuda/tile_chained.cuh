// Passes over a chunk for a narrow network, whose widths the compiler knows.
//
// Mapping: warp w takes row tile w through all layers and back without a barrier. Packed to
//          float16, a layer's sums are already the next product's left operand, so values and
//          slopes stay in registers. Values and deltas are stored only for the weights' gradients.
#pragma once

#include "kernels/cuda/tile_rows.cuh"

namespace lockstep::kernels {

template <TileClass kClass>
class ChainedPasses {
 public:
  __device__ ChainedPasses(const MlpLaunch& launch, const TileBlock& block, int warp)
      : block_(block), rows_(launch, block, warp) {}

  // Leaves every layer's values and deltas in the rows, from the next barrier.
  __device__ __forceinline__ void train(int buffer, bool drops, double& loss) const {
    const Pass pass{rows_.loss(buffer, loss), block_.job.shape.activation, drops};
    const TileLayer placed = block_.plan.layers[0];
    if (placed.output_strips == kNarrow) {
      first_layer<TileLayer::first(kNarrow)>(pass, placed, buffer);
    } else {
      first_layer<TileLayer::first(kWide)>(pass, placed, buffer);
    }
  }

 private:
  static constexpr int kNarrow = kClass.chain_strips;
  static constexpr int kWide = 2 * kNarrow;
  static constexpr int kOutput = -1;  // in place of a hidden layer's index

  struct Pass {
    TileLoss loss;
    Activation activation;
    bool drops;
  };

  template <TileLayer kLayer>
  __device__ __forceinline__ void first_layer(const Pass& pass, const TileLayer& placed,
                                              int buffer) const {
    constexpr int kStrips = kLayer.output_strips;
    Accumulator z[kStrips];
    Fragment deltas[kStrips];
    rows_.start_sums(z, kLayer.biases);
    rows_.template add_product<Read::kRightTransposed>(
        z, rows_.record(buffer), {placed.weights, kTileBytes, kStrips * kTileBytes},
        placed.input_strips);
    hidden_deltas<0, kLayer>(pass, z, deltas);
  }

  // Takes a hidden layer's sums through the rest of the network and back.
  template <int kIndex, TileLayer kLayer, int kStrips>
  __device__ __forceinline__ void hidden_deltas(const Pass& pass, const Accumulator (&z)[kStrips],
                                                Fragment (&deltas)[kStrips]) const {
    const bool output_is_next = block_.job.shape.depth == kIndex + 2;
    const bool narrow_is_next = block_.plan.layers[kIndex + 1].output_strips == kNarrow;
    Fragment values[kStrips];
    Fragment slopes[kStrips];
    rows_.activate(pass.activation, z, values, slopes);
    if (pass.drops) rows_.drop(kLayer.deltas, values, slopes);
    rows_.store(kLayer.values, values);

    Fragment passed[kStrips];
    if (kIndex + 1 == kChainLayers || output_is_next) {
      there_and_back<kOutput, kLayer.next(1)>(pass, values, passed);
    } else if (kIndex + 1 >= kWideChainLayers || narrow_is_next) {
      if constexpr (kIndex + 1 < kChainLayers) {
        there_and_back<kIndex + 1, kLayer.next(kNarrow)>(pass, values, passed);
      }
    } else if constexpr (kIndex + 1 < kWideChainLayers) {
      there_and_back<kIndex + 1, kLayer.next(kWide)>(pass, values, passed);
    }
#pragma unroll
    for (int n = 0; n < kStrips; ++n) deltas[n] = slopes[n] * passed[n];
    rows_.store(kLayer.deltas, deltas);
  }

  // Sums a layer's inputs, finds its deltas, and passes those back to the inputs.
  template <int kIndex, TileLayer kLayer, int kInputs>
  __device__ __forceinline__ void there_and_back(const Pass& pass,
                                                 const Fragment (&inputs)[kInputs],
                                                 Fragment (&passed)[kInputs]) const {
    constexpr int kStrips = kLayer.output_strips;
    Accumulator z[kStrips];
    rows_.start_sums(z, kLayer.biases);
#pragma unroll
    for (int i = 0; i < kInputs * kStrips; ++i) {
      const int k = i / kStrips;
      const int n = i % kStrips;
      mma(z[n], inputs[k], rows_.weights.template load<Read::kRightTransposed>(kLayer.tile(n, k)));
    }
    Fragment deltas[kStrips];
    if constexpr (kIndex == kOutput) {
      deltas[0] = pass.loss.of_strip(z[0]);
      rows_.store(kLayer.deltas, deltas);
    } else {
      hidden_deltas<kIndex, kLayer>(pass, z, deltas);
    }
#pragma unroll
    for (int k = 0; k < kInputs; ++k) {
      Accumulator sum{};
#pragma unroll
      for (int n = 0; n < kStrips; ++n) {
        mma(sum, deltas[n], rows_.weights.template load<Read::kRight>(kLayer.tile(n, k)));
      }
      passed[k] = pack(sum);
    }
  }

  const TileBlock& block_;
  TileRows<kClass> rows_;
};

}  // namespace lockstep::kernels
