// This file maps a Bayesian network's coordinates to a BnnVariant's slots in shared memory.
//
// Lane 4 g + q has four cells of a slot: columns 2 q and 2 q + 1 of rows g and g + 8.
#pragma once

#include "kernels/cuda/bnn/cross_block_sum.cuh"

namespace lockstep::kernels::cuda {

template <BnnVariant kVariant>
class Slots {
 public:
  // Fills in the indices. A barrier must follow.
  __device__ static void index(const BnnPosterior& posterior) {
    for (int slot = warp_index(); slot < kVariant.slots(); slot += kBnnWarps) {
      Indices& own = indices(slot);
      for (int cell = 0; cell < 4; ++cell) {
        const int row = lane_index() / 4 + cell / 2 * 8;
        const int column = lane_index() % 4 * 2 + cell % 2;
        own.of[cell] = static_cast<short>(coordinate(posterior, slot, row, column));
      }
    }
  }

  // A weight becomes the sum of two float16 numbers, which hold 22 bits of it. Posteriors are often
  // narrower than the rounding of one. A barrier must follow.
  __device__ static void load(const float* x) {
    for (int slot = warp_index(); slot < kVariant.slots(); slot += kBnnWarps) {
      const Indices own = indices(slot);
      uint32_t high[2];
      uint32_t low[2];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const float a = own.of[2 * half] < 0 ? 0 : x[own.of[2 * half]];
        const float b = own.of[2 * half + 1] < 0 ? 0 : x[own.of[2 * half + 1]];
        high[half] = ptx::pack(a, b);
        const float2 rounded = ptx::unpack(high[half]);
        low[half] = ptx::pack(a - rounded.x, b - rounded.y);
      }
      const bool is_mixed = slot >= kVariant.output_transposed(0);
      part(slot, 0, lane_index()) = {high[0], is_mixed ? low[0] : high[1]};
      part(slot, 1, lane_index()) = {is_mixed ? high[1] : low[0], low[1]};
    }
  }

  // Returns the high (0) or the low (1) part of rows g and g + 8. The transposed output has both
  // parts of row g, and then of row g + 8.
  __device__ static uint2& part(int slot, int which, int lane) {
    return shared_at<uint2>(0)[(2 * slot + which) * kWarpSize + lane];
  }

  // Adds up the warps' sums in order, and calls take(slot, totals) in warp slot % kBnnWarps. The
  // batches are double-buffered, so each needs only one barrier.
  template <class Take>
  __device__ __forceinline__ static void add_up(const float (&sums)[kVariant.summed()][4],
                                                int& parity, Take take) {
#pragma unroll
    for (int first = 0; first < kVariant.summed(); first += kVariant.batch()) {
      float4* batch =
          shared_at<float4>(kVariant.sums_at()) + (parity ^= 1) * kVariant.batch() * kBnnThreads;
#pragma unroll
      for (int i = 0; i < kVariant.batch(); ++i) {
        if (first + i >= kVariant.summed()) continue;
        const float* sum = sums[first + i];
        batch[i * kBnnThreads + threadIdx.x] = {sum[0], sum[1], sum[2], sum[3]};
      }
      __syncthreads();
      const int own = (warp_index() - first) & (kBnnWarps - 1);
      if (own >= lesser(kVariant.batch(), kVariant.summed() - first)) continue;
      batch += own * kBnnThreads + lane_index();
      float4 totals = batch[0];
#pragma unroll
      for (int warp = 1; warp < kBnnWarps; ++warp) totals = plus(totals, batch[warp * kWarpSize]);
      take(first + own, totals);
    }
  }

  __device__ static float4 plus(float4 a, float4 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
  }

  __device__ static float4& running_totals(int slot) {
    return shared_at<float4>(kVariant.totals_at())[slot * kWarpSize + lane_index()];
  }

  // Calls visit(coordinate, value) for this lane's cells.
  template <class Visit>
  __device__ static void for_each_cell(int slot, float4 four, Visit visit) {
    const Indices own = indices(slot);
    const float values[] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int cell = 0; cell < 4; ++cell) {
      if (own.of[cell] >= 0) visit(own.of[cell], values[cell]);
    }
  }

 private:
  static constexpr int kNone = -1;
  static constexpr int kGroup = BnnVariant::kGroup;
  static constexpr int kTile = BnnVariant::kTile;

  struct alignas(8) Indices {
    short of[4];
  };

  __device__ static Indices& indices(int slot) {
    return shared_at<Indices>(kVariant.indices_at())[slot * kWarpSize + lane_index()];
  }

  __device__ static int weight(const BnnLayer& layer, int input, int unit, bool or_bias = false) {
    const bool exists = input < layer.inputs + or_bias && unit < layer.outputs;
    return exists ? layer.offset + input * layer.outputs + unit : kNone;
  }

  __device__ __noinline__ static int coordinate(const BnnPosterior& posterior, int slot, int row,
                                                int column) {
    const BnnShape& shape = posterior.shape;
    const BnnLayer& top = shape.output_layer();
    if (slot >= kVariant.output_transposed(0)) {
      const int tile = slot - kVariant.output_transposed(0);
      return weight(top, tile * kTile + row / 8 * kGroup + column, row % 8);
    }
    if (slot == kVariant.loss_slot()) {
      if (column == 0) return weight(top, top.inputs, row, true);
      return column == 1 && row < posterior.noises ? shape.parameters() + row : kNone;
    }
    if (slot >= kVariant.output(0) && slot < kVariant.loss_slot()) {
      return weight(top, (slot - kVariant.output(0)) * kTile + row, column);
    }
    for (int l = 0; l < shape.hidden; ++l) {
      const BnnLayer& layer = shape.layers[l];
      if (slot >= kVariant.forward(l) && slot < kVariant.forward(l + 1)) {
        const int group = (slot - kVariant.forward(l)) % kVariant.groups_in(l);
        const int unit = (slot - kVariant.forward(l)) / kVariant.groups_in(l) * kTile + row;
        if (l > 0 && group == 2 * kVariant.tiles)
          return weight(layer, layer.inputs + column, unit, true);
        return weight(layer, group * kGroup + column, unit, l == 0);
      }
      if (l > 0 && slot >= kVariant.backward(l) && slot < kVariant.backward(l + 1)) {
        const int offset = slot - kVariant.backward(l);
        return weight(layer, offset / (2 * kVariant.tiles) * kTile + row,
                      offset % (2 * kVariant.tiles) * kGroup + column);
      }
    }
    return kNone;
  }
};

}  // namespace lockstep::kernels::cuda
