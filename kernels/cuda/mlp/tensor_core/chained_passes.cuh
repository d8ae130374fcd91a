// Passes over a chunk for a narrow network, whose widths the compiler knows.
//
// Mapping: warp w takes row tile w through all layers and back without a barrier. Packed to
//          float16, a layer's sums are already the next product's left operand, so values and
//          slopes stay in registers. Values and deltas are stored only for the weights' gradients.
#pragma once

#include "kernels/cuda/mlp/tensor_core/layer_gemm.cuh"
#include "kernels/cuda/mlp/tensor_core/loss.cuh"

namespace lockstep::kernels {

class ChainedPasses : TileLegs<TileKind::kChained> {
 public:
  __device__ ChainedPasses(const MlpLaunch& launch, const TileBlock<TileKind::kChained>& block,
                           int warp)
      : TileLegs(launch, block, warp) {}

  // Leaves every layer's values and deltas in the rows, from the next barrier. meanwhile() runs
  // once, beside the first product.
  template <class Meanwhile>
  __device__ __forceinline__ void train(const Pass& pass, Meanwhile meanwhile) const {
    const Leg leg = first_leg(pass.buffer);
    if (leg.strips == kNarrowStrips) {
      from_first<kNarrowStrips>(pass, leg, meanwhile);
    } else {
      from_first<kWideStrips>(pass, leg, meanwhile);
    }
  }

 private:
  static constexpr int kOutput = -1;  // in place of a hidden layer's index

  template <int kStrips>
  __device__ __forceinline__ void store(uint32_t address, const Fragment (&strips)[kStrips]) const {
#pragma unroll
    for (int n = 0; n < kStrips; ++n) own(address, n).store(strips[n]);
  }

  template <int kStrips, class Meanwhile>
  __device__ __forceinline__ void from_first(const Pass& pass, const Leg& leg,
                                             Meanwhile meanwhile) const {
    Accumulator z[kStrips];
    Fragment deltas[kStrips];
    const Leg next = leg_at(1);
    start_sums(z, leg);
    meanwhile();
    hidden_deltas<0>(pass, leg, next, z, deltas);
    store(leg.deltas, deltas);
  }

  // Takes a hidden layer's sums, which are under way, through the rest of the network and back.
  template <int kIndex, int kStrips>
  __device__ __forceinline__ void hidden_deltas(const Pass& pass, const Leg& leg, const Leg& next,
                                                Accumulator (&z)[kStrips],
                                                Fragment (&deltas)[kStrips]) const {
    TileResponse tiles[kStrips];
    with_activation(activation_, [&](auto function) {
      finish_product(z);
#pragma unroll
      for (int n = 0; n < kStrips; ++n) tiles[n] = respond(function, z[n]);
    });
    if (pass.drops) [[unlikely]] {
#pragma unroll
      for (int n = 0; n < kStrips; ++n) tiles[n] = dropped(tiles[n], leg, n);
    }
    Fragment values[kStrips];
#pragma unroll
    for (int n = 0; n < kStrips; ++n) values[n] = tiles[n].values;

    Fragment passed[kStrips];
    if (kIndex + 1 == kChainLayers || kIndex + 1 == hidden_) {
      there_and_back<kOutput, 1>(pass, next, values, passed);
    } else if (kIndex + 1 >= kWideChainLayers || next.strips == kNarrowStrips) {
      if constexpr (kIndex + 1 < kChainLayers) {
        there_and_back<kIndex + 1, kNarrowStrips>(pass, next, values, passed);
      }
    } else if constexpr (kIndex + 1 < kWideChainLayers) {
      there_and_back<kIndex + 1, kWideStrips>(pass, next, values, passed);
    }
#pragma unroll
    for (int n = 0; n < kStrips; ++n) deltas[n] = tiles[n].slopes * passed[n];
  }

  // Sums a layer's inputs, finds its deltas, and passes those back to the inputs.
  template <int kIndex, int kStrips, int kInputs>
  __device__ __forceinline__ void there_and_back(const Pass& pass, const Leg& leg,
                                                 const Fragment (&inputs)[kInputs],
                                                 Fragment (&passed)[kInputs]) const {
    const SharedTile weights{leg.weights, kStrips * kRowTileBytes};
    Accumulator z[kStrips];
    const auto start = [&] {  // after the layer's other reads, which would queue behind its stores
      start_with_biases(z, leg);
      start_group_product<Read::kRightTransposed>(z, inputs, weights);
      store(leg.factors, inputs);
    };
    Fragment deltas[kStrips];
    if constexpr (kIndex == kOutput) {
      const TileLoss loss(launch_, block_, pass, row_tile_);
      start();
      finish_product(z);
      deltas[0] = loss.of_strip(z[0]);
    } else {
      const Leg next = leg_at(kIndex + 1);
      start();
      hidden_deltas<kIndex>(pass, leg, next, z, deltas);
    }

    Accumulator sums[kInputs];
    clear(sums);
    start_group_product<Read::kRight>(sums, deltas, weights);
    store(leg.deltas, deltas);
    finish_product(sums);
#pragma unroll
    for (int k = 0; k < kInputs; ++k) passed[k] = pack(sums[k]);
  }
};

}  // namespace lockstep::kernels
