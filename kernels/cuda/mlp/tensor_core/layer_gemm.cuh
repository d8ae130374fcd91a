// This file has what both kinds of passes do in one layer: its GEMM, activation and dropout.
//
// Mapping: warp w takes row tile w % row_tiles. The warps of one row tile split each hidden layer's
//          strips into parts. The first part has the whole output layer. In whole chunks, a part is
//          a warpgroup.
#pragma once

#include "kernels/cuda/mlp/tensor_core/block.cuh"
#include "kernels/cuda/mlp/tensor_core/warpgroup_gemm.cuh"

namespace lockstep::kernels::cuda {

// A layered pass computes this many strips in a GEMM, and discards any past the layer's last.
template <TensorCoreKind kKind>
constexpr int kGemmStrips = kKind == TensorCoreKind::kShortChunks ? 1 : 2;

// Writes each part's GEMMs, forward and then backward. They are ready after the next barrier.
template <TensorCoreKind kKind>
__device__ __forceinline__ void write_layer_gemms(const TensorCoreBlock<kKind>& block) {
  const TensorCorePlan& plan = block.plan;
  const int last = block.job.shape.depth - 1;
  const int gemms = 2 * last + 1;
  BlockTeam::for_each_cell(1 << plan.part_bits, gemms, [&](int part, int index) {
    const bool back = index > last;
    const int l = back ? 2 * last - index : index;  // Layer l's units get the sums.
    const TensorCoreLayer& to = plan.layers[l];
    const TensorCoreLayer& through = plan.layers[back ? l + 1 : l];
    const int parts = l == last ? 1 : 1 << plan.part_bits;
    const int products = divide_up(to.output_strips, kGemmStrips<kKind>);
    const auto start_of = [&](int p) {
      return lesser(divide_up(p * products, parts) * kGemmStrips<kKind>, to.output_strips);
    };
    const int first = start_of(part);
    shared_at<LayerGemm>(plan.gemms)[part * gemms + index] = {
        .left = block.address(back ? through.deltas : through.inputs),
        .weights = block.weights_at(through, back ? 0 : first, back ? first : 0),
        .weight_piece_bytes = through.output_strips * kRowTileBytes,
        .depth = back ? through.output_strips : through.input_strips,
        .strips = start_of(part + 1) - first,
        .deltas = block.rows(to.deltas).at(0, first).address,
        .values = block.rows(to.values).at(0, first).address,
        .biases = block.address(to.biases) + first * kRowTileBytes};
  });
}

template <TensorCoreKind kKind>
class LayerOps {
 protected:
  static constexpr bool kByWarpgroups = TensorCoreBlock<kKind>::kWhole;

  __device__ LayerOps(const MlpLaunch& launch, const TensorCoreBlock<kKind>& block, int warp)
      : launch_(launch),
        block_(block),
        rows_(block),
        activation_(ptx::uniform(block.job.shape.activation)),
        hidden_(ptx::uniform(block.job.shape.depth - 1)),
        row_tile_(warp & (rows_.row_tiles() - 1)),
        gemms_(ptx::uniform<uint32_t>(block.address(block.plan.gemms) + warp / block.row_tiles() *
                                                                            (2 * hidden_ + 1) *
                                                                            sizeof(LayerGemm))) {}

  __device__ LayerGemm gemm_at(int index) const {
    return ptx::at_address<LayerGemm>(gemms_)[index];
  }

  __device__ LayerGemm first_gemm(int buffer) const {
    LayerGemm gemm = gemm_at(0);
    gemm.left += buffer;
    return gemm;
  }

  // Returns this warp's tile of a strip, among those that start at `address` in the rows.
  __device__ SharedTile own(uint32_t address, int strip) const {
    return rows_.at(address).at(row_tile_, strip);
  }

  __device__ static SharedTile weights_of(const LayerGemm& gemm) {
    return {gemm.weights, gemm.weight_piece_bytes};
  }

  template <Read kRight, int kStrips>
  __device__ __forceinline__ void start_gemm(Accumulator (&sums)[kStrips], SharedTile a,
                                             SharedTile b, int depth, int strips) const {
    if constexpr (kByWarpgroups) {
      start_warpgroup_gemm<Read::kLeft, kRight>(sums, a, b, depth);
    } else {
      warp_gemm<Read::kLeft, kRight>(sums, a.at(row_tile_, 0), b, depth, strips);
    }
  }

  template <int kStrips>
  __device__ __forceinline__ static void finish_gemm(Accumulator (&sums)[kStrips]) {
    if constexpr (kByWarpgroups) finish_warpgroup_gemm(sums);
  }

  template <int kStrips>
  __device__ __forceinline__ void start_with_biases(Accumulator (&z)[kStrips],
                                                    const LayerGemm& gemm) const {
    clear(z);
    start_gemm<Read::kRightTransposed>(z, rows_.ones(), SharedTile{gemm.biases, 0}, 1, gemm.strips);
  }

  template <int kStrips>
  __device__ __forceinline__ void start_sums(Accumulator (&z)[kStrips],
                                             const LayerGemm& gemm) const {
    start_with_biases(z, gemm);
    start_gemm<Read::kRightTransposed>(z, rows_.at(gemm.left), weights_of(gemm), gemm.depth,
                                       gemm.strips);
  }

  // draw_dropout_masks has left the factors where the deltas go.
  __device__ __forceinline__ ActivatedTile apply_dropout(const ActivatedTile& tile,
                                                         const LayerGemm& gemm, int strip) const {
    const Fragment factors = own(gemm.deltas, strip).template load<Read::kLeft>();
    __syncwarp();
    return {tile.values * factors, tile.derivatives * factors};
  }

  const MlpLaunch& launch_;
  const TensorCoreBlock<kKind>& block_;
  ChunkRows<kKind> rows_;
  Activation activation_;
  int hidden_;  // in layers
  int row_tile_;
  uint32_t gemms_;  // This is the address of the GEMMs of this warp's part.
};

}  // namespace lockstep::kernels::cuda
