// What both kinds of passes do in one layer: find its leg, sum its inputs, and respond.
//
// Mapping: warp w takes row tile w % row_tiles. The warps of one row tile split each hidden layer's
//          strips into parts. The first part has the whole output layer. In whole chunks, a part is
//          a group.
#pragma once

#include <type_traits>

#include "kernels/cuda/mlp/tensor_core/block.cuh"
#include "kernels/cuda/mlp/tensor_core/warpgroup_gemm.cuh"

namespace lockstep::kernels {

// Of a layered pass. Where a layer has one too few, the sums of the next are thrown away.
template <TileKind kKind>
constexpr int kProductStrips = kKind == TileKind::kShortChunks ? 1 : 2;

// Writes every part's legs: forwards through all layers, and then back. They are ready from the
// next barrier.
template <TileKind kKind>
__device__ __forceinline__ void lay_out_legs(const TileBlock<kKind>& block) {
  const TilePlan& plan = block.plan;
  const int last = block.job.shape.depth - 1;
  const int legs = 2 * last + 1;
  BlockTeam::for_each_cell(1 << plan.part_bits, legs, [&](int part, int index) {
    const bool back = index > last;
    const int l = back ? 2 * last - index : index;  // the layer whose units get the sums
    const TileLayer& to = plan.layers[l];
    const TileLayer& through = plan.layers[back ? l + 1 : l];
    const int parts = l == last ? 1 : 1 << plan.part_bits;
    const int products = divide_up(to.output_strips, kProductStrips<kKind>);
    const auto start_of = [&](int p) {
      return lesser(divide_up(p * products, parts) * kProductStrips<kKind>, to.output_strips);
    };
    const int first = start_of(part);
    on_chip<Leg>(plan.legs)[part * legs + index] = {
        .factors = block.address(back ? through.deltas : through.inputs),
        .weights = block.weights_at(through, back ? 0 : first, back ? first : 0),
        .weight_piece_bytes = through.output_strips * kRowTileBytes,
        .depth = back ? through.output_strips : through.input_strips,
        .strips = start_of(part + 1) - first,
        .deltas = block.rows(to.deltas).at(0, first).address,
        .values = block.rows(to.values).at(0, first).address,
        .biases = block.address(to.biases) + first * kRowTileBytes};
  });
}

struct TileResponse {
  Fragment values, slopes;
};

template <TileKind kKind>
class TileLegs {
 protected:
  static constexpr bool kByGroups = TileBlock<kKind>::kWhole;

  __device__ TileLegs(const MlpLaunch& launch, const TileBlock<kKind>& block, int warp)
      : launch_(launch),
        block_(block),
        rows_(block),
        activation_(ptx::uniform(block.job.shape.activation)),
        hidden_(ptx::uniform(block.job.shape.depth - 1)),
        row_tile_(warp & (rows_.row_tiles() - 1)),
        legs_(ptx::uniform<uint32_t>(block.address(block.plan.legs) +
                                     warp / block.row_tiles() * (2 * hidden_ + 1) * sizeof(Leg))) {}

  __device__ Leg leg_at(int index) const { return ptx::at_address<Leg>(legs_)[index]; }

  __device__ Leg first_leg(int buffer) const {
    Leg leg = leg_at(0);
    leg.factors += buffer;
    return leg;
  }

  // This warp's tile of a strip, among those that start at `address` in the rows.
  __device__ SharedTile own(uint32_t address, int strip) const {
    return rows_.at(address).at(row_tile_, strip);
  }

  __device__ auto weights_of(const Leg& leg) const {
    return block_.weights(leg.weights, leg.weight_piece_bytes);
  }

  template <Read kRight, int kStrips, class RightTile>
  __device__ __forceinline__ void start_product(Accumulator (&sums)[kStrips], SharedTile a,
                                                RightTile b, int depth, int strips) const {
    if constexpr (kByGroups) {
      start_group_product<Read::kLeft, kRight>(sums, a, b, depth);
    } else {
      if constexpr (std::is_same_v<RightTile, DeviceTile>) {
        prefetch<kRight>(b, depth, lesser(strips, kStrips));
      }
      warp_product<Read::kLeft, kRight>(sums, a.at(row_tile_, 0), b, depth, strips);
    }
  }

  template <int kStrips>
  __device__ __forceinline__ static void finish_product(Accumulator (&sums)[kStrips]) {
    if constexpr (kByGroups) finish_group_product(sums);
  }

  template <int kStrips>
  __device__ __forceinline__ void start_with_biases(Accumulator (&z)[kStrips],
                                                    const Leg& leg) const {
    clear(z);
    start_product<Read::kRightTransposed>(z, rows_.ones(), SharedTile{leg.biases, 0}, 1,
                                          leg.strips);
  }

  template <int kStrips>
  __device__ __forceinline__ void start_sums(Accumulator (&z)[kStrips], const Leg& leg) const {
    start_with_biases(z, leg);
    start_product<Read::kRightTransposed>(z, rows_.at(leg.factors), weights_of(leg), leg.depth,
                                          leg.strips);
  }

  template <class Function>
  __device__ __forceinline__ static TileResponse respond(Function /*activation*/,
                                                         const Accumulator& z) {
    TileResponse tile;
#pragma unroll
    for (int m = 0; m < 4; ++m) {
      const auto low = Function::template at<FastMath>(z.cell[2 * m]);
      const auto high = Function::template at<FastMath>(z.cell[2 * m + 1]);
      tile.values.pair[m] = ptx::pack(low.value, high.value);
      tile.slopes.pair[m] = ptx::pack(low.slope, high.slope);
    }
    return tile;
  }

  // draw_dropout_masks has left the factors where the deltas go.
  __device__ __forceinline__ TileResponse dropped(const TileResponse& tile, const Leg& leg,
                                                  int strip) const {
    const Fragment factors = own(leg.deltas, strip).template load<Read::kLeft>();
    __syncwarp();
    return {tile.values * factors, tile.slopes * factors};
  }

  const MlpLaunch& launch_;
  const TileBlock<kKind>& block_;
  TileRows<kKind> rows_;
  Activation activation_;
  int hidden_;  // layers
  int row_tile_;
  uint32_t legs_;  // this part's
};

}  // namespace lockstep::kernels
