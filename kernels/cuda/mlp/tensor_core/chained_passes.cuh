// These passes take a chunk through a narrow network, whose widths the compiler knows.
//
// Mapping: warp w takes row tile w through all layers and back without a barrier. Packed to
//          float16, a layer's sums are already the next GEMM's left operand, so values and
//          derivatives stay in registers. Values and deltas are stored only for the weight update.
#pragma once

#include "kernels/cuda/mlp/tensor_core/layer_gemm.cuh"
#include "kernels/cuda/mlp/tensor_core/loss.cuh"

namespace lockstep::kernels::cuda {

class ChainedPasses : LayerOps<TensorCoreKind::kChained> {
 public:
  __device__ ChainedPasses(const MlpLaunch& launch,
                           const TensorCoreBlock<TensorCoreKind::kChained>& block, int warp)
      : LayerOps(launch, block, warp) {}

  // After the next barrier, the rows hold every layer's values and deltas. overlapped() runs once,
  // during the first GEMM.
  template <class Overlapped>
  __device__ __forceinline__ void train(const Pass& pass, Overlapped overlapped) const {
    const LayerGemm gemm = first_gemm(pass.buffer);
    if (gemm.strips == kNarrowStrips) {
      from_first_layer<kNarrowStrips>(pass, gemm, overlapped);
    } else {
      from_first_layer<kWideStrips>(pass, gemm, overlapped);
    }
  }

 private:
  static constexpr int kOutput = -1;  // This stands in for a hidden layer's index.

  template <int kStrips>
  __device__ __forceinline__ void store(uint32_t address, const Fragment (&strips)[kStrips]) const {
#pragma unroll
    for (int n = 0; n < kStrips; ++n) own(address, n).store(strips[n]);
  }

  template <int kStrips, class Overlapped>
  __device__ __forceinline__ void from_first_layer(const Pass& pass, const LayerGemm& gemm,
                                                   Overlapped overlapped) const {
    Accumulator z[kStrips];
    Fragment deltas[kStrips];
    const LayerGemm next = gemm_at(1);
    start_sums(z, gemm);
    overlapped();
    hidden_deltas<0>(pass, gemm, next, z, deltas);
    store(gemm.deltas, deltas);
  }

  // Takes a hidden layer's sums, whose GEMM is in flight, through the rest of the network and back.
  template <int kIndex, int kStrips>
  __device__ __forceinline__ void hidden_deltas(const Pass& pass, const LayerGemm& gemm,
                                                const LayerGemm& next, Accumulator (&z)[kStrips],
                                                Fragment (&deltas)[kStrips]) const {
    ActivatedTile tiles[kStrips];
    with_activation(activation_, [&](auto function) {
      finish_gemm(z);
#pragma unroll
      for (int n = 0; n < kStrips; ++n) tiles[n] = ActivatedTile::of(function, z[n]);
    });
    if (pass.has_dropout) [[unlikely]] {
#pragma unroll
      for (int n = 0; n < kStrips; ++n) tiles[n] = apply_dropout(tiles[n], gemm, n);
    }
    Fragment values[kStrips];
#pragma unroll
    for (int n = 0; n < kStrips; ++n) values[n] = tiles[n].values;

    Fragment upstream[kStrips];
    if (kIndex + 1 == kChainLayers || kIndex + 1 == hidden_) {
      forward_backward<kOutput, 1>(pass, next, values, upstream);
    } else if (kIndex + 1 >= kWideChainLayers || next.strips == kNarrowStrips) {
      if constexpr (kIndex + 1 < kChainLayers) {
        forward_backward<kIndex + 1, kNarrowStrips>(pass, next, values, upstream);
      }
    } else if constexpr (kIndex + 1 < kWideChainLayers) {
      forward_backward<kIndex + 1, kWideStrips>(pass, next, values, upstream);
    }
#pragma unroll
    for (int n = 0; n < kStrips; ++n) deltas[n] = tiles[n].derivatives * upstream[n];
  }

  // Sums a layer's inputs, finds its deltas, and passes those back to the inputs.
  template <int kIndex, int kStrips, int kInputs>
  __device__ __forceinline__ void forward_backward(const Pass& pass, const LayerGemm& gemm,
                                                   const Fragment (&inputs)[kInputs],
                                                   Fragment (&upstream)[kInputs]) const {
    const SharedTile weights{gemm.weights, kStrips * kRowTileBytes};
    Accumulator z[kStrips];
    const auto start = [&] {  // Call it after the layer's other reads, or they queue behind it.
      start_with_biases(z, gemm);
      start_warpgroup_gemm<Read::kRightTransposed>(z, inputs, weights);
      store(gemm.left, inputs);
    };
    Fragment deltas[kStrips];
    if constexpr (kIndex == kOutput) {
      const TileLoss loss(launch_, block_, pass, row_tile_);
      start();
      finish_gemm(z);
      deltas[0] = loss.deltas_of_strip(z[0]);
    } else {
      const LayerGemm next = gemm_at(kIndex + 1);
      start();
      hidden_deltas<kIndex>(pass, gemm, next, z, deltas);
    }

    Accumulator sums[kInputs];
    clear(sums);
    start_warpgroup_gemm<Read::kRight>(sums, deltas, weights);
    store(gemm.deltas, deltas);
    finish_gemm(sums);
#pragma unroll
    for (int k = 0; k < kInputs; ++k) upstream[k] = pack(sums[k]);
  }
};

}  // namespace lockstep::kernels::cuda
