// The way between a Bayesian network's coordinates and the slots of TensorClass, in shared memory.
//
// Lane 4 g + q has four cells of a slot: columns 2 q and 2 q + 1 of rows g and g + 8.
#pragma once

#include "kernels/cuda/chain_spread.cuh"

namespace lockstep::kernels {

template <TensorClass kClass>
class Slots {
 public:
  // Fills in the indices. A barrier must follow.
  __device__ static void index(const BnnPosterior& posterior) {
    for (int slot = warp_index(); slot < kClass.slots(); slot += kBnnWarps) {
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
    for (int slot = warp_index(); slot < kClass.slots(); slot += kBnnWarps) {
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
      on_chip<uint4>(0)[slot * kWarpSize + lane_index()] = {high[0], high[1], low[0], low[1]};
    }
  }

  // The high parts of rows g and g + 8, and then the low ones.
  __device__ static uint4 operand(int slot, int lane) {
    return on_chip<uint4>(0)[slot * kWarpSize + lane];
  }

  // Adds up the warps' sums in order, and calls deliver(coordinate, total).
  template <class Deliver>
  __device__ __forceinline__ static void add_up(const float (&sums)[kClass.summed()][4],
                                                Deliver deliver) {
    float4* batch = on_chip<float4>(kClass.sums_at());
#pragma unroll
    for (int first = 0; first < kClass.summed(); first += TensorClass::kBatch) {
      __syncthreads();
#pragma unroll
      for (int i = 0; i < TensorClass::kBatch; ++i) {
        if (first + i >= kClass.summed()) continue;
        const float* sum = sums[first + i];
        batch[i * kBnnThreads + threadIdx.x] = {sum[0], sum[1], sum[2], sum[3]};
      }
      __syncthreads();
      if (first + warp_index() >= kClass.summed()) continue;
      float totals[4] = {};
#pragma unroll
      for (int warp = 0; warp < kBnnWarps; ++warp) {
        const float4 four = batch[warp_index() * kBnnThreads + warp * kWarpSize + lane_index()];
        totals[0] += four.x;
        totals[1] += four.y;
        totals[2] += four.z;
        totals[3] += four.w;
      }
      const Indices own = indices(first + warp_index());
#pragma unroll
      for (int cell = 0; cell < 4; ++cell) {
        if (own.of[cell] >= 0) deliver(own.of[cell], totals[cell]);
      }
    }
  }

 private:
  static constexpr int kNone = -1;
  static constexpr int kGroup = TensorClass::kGroup;
  static constexpr int kTile = TensorClass::kTile;

  struct alignas(8) Indices {
    short of[4];
  };

  __device__ static Indices& indices(int slot) {
    return on_chip<Indices>(kClass.indices_at())[slot * kWarpSize + lane_index()];
  }

  __device__ static int weight(const BnnLayer& layer, int input, int unit, bool or_bias = false) {
    const bool exists = input < layer.inputs + or_bias && unit < layer.outputs;
    return exists ? layer.offset + input * layer.outputs + unit : kNone;
  }

  __device__ __noinline__ static int coordinate(const BnnPosterior& posterior, int slot, int row,
                                                int column) {
    const BnnShape& shape = posterior.shape;
    const BnnLayer& top = shape.top();
    if (slot >= kClass.output_transposed(0)) {
      const int tile = slot - kClass.output_transposed(0);
      return weight(top, tile * kTile + row / 8 * kGroup + column, row % 8);
    }
    if (slot == kClass.tally()) {
      if (column == 0) return weight(top, top.inputs, row, true);
      return column == 1 && row < posterior.noises ? shape.parameters() + row : kNone;
    }
    if (slot >= kClass.output(0) && slot < kClass.tally()) {
      return weight(top, (slot - kClass.output(0)) * kTile + row, column);
    }
    for (int l = 0; l < shape.hidden; ++l) {
      const BnnLayer& layer = shape.layers[l];
      if (slot >= kClass.forward(l) && slot < kClass.forward(l + 1)) {
        const int group = (slot - kClass.forward(l)) % kClass.groups_in(l);
        const int unit = (slot - kClass.forward(l)) / kClass.groups_in(l) * kTile + row;
        if (l > 0 && group == 2 * kClass.tiles)
          return weight(layer, layer.inputs + column, unit, true);
        return weight(layer, group * kGroup + column, unit, l == 0);
      }
      if (l > 0 && slot >= kClass.backward(l) && slot < kClass.backward(l + 1)) {
        const int place = slot - kClass.backward(l);
        return weight(layer, place / (2 * kClass.tiles) * kTile + row,
                      place % (2 * kClass.tiles) * kGroup + column);
      }
    }
    return kNone;
  }
};

}  // namespace lockstep::kernels
