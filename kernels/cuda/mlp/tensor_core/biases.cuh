// This file trains a tensor-core network's biases, whose state stays in shared memory meanwhile.
//
// Mapping:    the warps take the strips in turn, from the last warp down. A lane updates one unit.
// Invariants: padding units have the value 0 (see padding_bias), so they reach no gradient.
#pragma once

#include "kernels/cuda/mlp/tensor_core/block.cuh"

namespace lockstep::kernels::cuda {

template <TensorCoreKind kKind>
class BiasOptimizer {
 public:
  __device__ BiasOptimizer(const TensorCoreBlock<kKind>& block, int warp)
      : block_(block),
        rows_(block),
        warp_(warp),
        strips_(ptx::uniform(block.plan.strips)),
        states_(ptx::uniform(block.address(block.plan.bias_states))) {}

  __device__ __forceinline__ void import() const {
    BlockTeam::for_each(kMaxRowTiles * kRowTileBytes / 4,
                        [&](int i) { shared_at<uint32_t>(block_.plan.ones)[i] = kOnes; });
    const MlpJob& job = block_.job;
    for_each([&](int slot, int index, bool valid) {
      BiasState bias{padding_bias()};
      if (valid) bias = {job.weights[index], job.first_moments[index], job.second_moments[index]};
      store(slot, bias);
    });
  }

  __device__ __forceinline__ void export_to_job() const {
    for_each([&](int slot, int index, bool valid) {
      if (!valid) return;
      const BiasState bias = state(slot);
      block_.job.weights[index] = bias.value;
      block_.job.first_moments[index] = bias.first;
      block_.job.second_moments[index] = bias.second;
    });
  }

  // Adds the chunk to the gradient, and calls finish(state) for each of this lane's biases.
  template <class Finish>
  __device__ __forceinline__ void accumulate(bool starts_batch, Finish finish) const {
    for_gradients([&](BiasState& bias, float gradient, int /*slot*/, bool /*valid*/) {
      bias.gradient = (starts_batch ? 0 : bias.gradient) + gradient;
      finish(bias);
    });
  }

  // Writes the chunk's gradient of each bias.
  __device__ __forceinline__ void write_gradients(float* to) const {
    for_gradients([&](BiasState& /*bias*/, float gradient, int slot, bool valid) {
      if (valid) to[slot] = gradient;
    });
  }

  // The whole block calls change(state, slot) for each bias, from its last thread down.
  template <class Change>
  __device__ __forceinline__ void change_each(Change change) const {
    for (int slot = BlockTeam::size() - 1 - BlockTeam::rank(); slot < strips_ * kTileSide;
         slot += BlockTeam::size()) {
      BiasState bias = state(slot);
      change(bias, slot);
      store(slot, bias);
    }
  }

 private:
  // A warp has enough lanes for two strips.
  static constexpr int kStripsAtOnce = kKind == TensorCoreKind::kChained ? 2 : 1;

  template <class Visit>
  __device__ __forceinline__ void for_gradients(Visit visit) const {
    const unsigned lane = ptx::opaque(lane_index());
    const unsigned side = lane % 4;
#pragma unroll 1
    for (int first = (block_.warps() - 1 - warp_) * kStripsAtOnce; first < strips_;
         first += block_.warps() * kStripsAtOnce) {
      const int strip = first + side / 2;
      const int slot = strip * kTileSide + side % 2 * 8 + lane / 4;
      const bool valid = side / 2 < kStripsAtOnce && strip < strips_;
      BiasState bias = valid ? state(slot) : BiasState{};
      // Every column of a product with ones holds the same sums, those of units g and g + 8.
      float sums[kStripsAtOnce][4] = {};
      for_row_tiles([&](int k) {
#pragma unroll
        for (int n = 0; n < kStripsAtOnce; ++n) {
          const SharedTile deltas = rows_.at(block_.address(0)).at(k, first + n);
          ptx::mma(sums[n], deltas.load<Read::kLeftTransposed>().pair, kOnes, kOnes);
        }
      });
      const float upper = side < 2 ? sums[0][0] : sums[kStripsAtOnce - 1][0];
      const float lower = side < 2 ? sums[0][2] : sums[kStripsAtOnce - 1][2];
      visit(bias, side % 2 == 0 ? upper : lower, slot, valid);
      if (valid) store(slot, bias);
    }
  }

  template <class Visit>
  __device__ __forceinline__ void for_row_tiles(Visit visit) const {
#pragma unroll
    for (int k = 0; k < kMaxRowTiles; ++k) {
      if (k < rows_.row_tiles()) visit(k);
    }
  }

  __device__ BiasState& state(int slot) const {
    return *ptx::at_address<BiasState>(states_ + slot * sizeof(BiasState));
  }

  // A GEMM reads the piece as both halves of a tile, so half of the bias is stored. A second
  // float16 holds the rounding error of the first.
  __device__ __forceinline__ void store(int slot, const BiasState& bias) const {
    state(slot) = bias;
    const float half = 0.5F * bias.value;
    const SharedTile fp16_biases{states_ - strips_ * kRowTileBytes, 0};
    fp16_biases.word(slot, 0) = ptx::pack(half, half - ptx::unpack(ptx::pack(half, 0)).x);
  }

  // With weights of 0, this bias gives a unit the value 0 and a finite derivative.
  __device__ float padding_bias() const {
    const Activation activation = block_.job.shape.activation;
    if (activation == Activation::kSigmoid) return -1e4F;
    return activation == Activation::kRadial ? 1e4F : 0.0F;
  }

  // The whole block calls visit(slot in shared memory, index in the job's arrays, whether it is not
  // padding). The output layer's padding is left at 0.
  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
    const MlpShape& shape = block_.job.shape;
    for (int l = 0, first = 0; l < shape.depth; ++l) {
      const MlpLayer layer = shape.layers[l];
      const int width = block_.plan.layers[l].output_strips * kTileSide;
      BlockTeam::for_each(l + 1 < shape.depth ? width : layer.outputs, [&](int unit) {
        visit(first + unit, layer.biases() + unit, unit < layer.outputs);
      });
      first += width;
    }
  }

  const TensorCoreBlock<kKind>& block_;
  ChunkRows<kKind> rows_;
  int warp_, strips_;
  uint32_t states_;  // The float16 biases end at this address, and are as long as the states.
};

}  // namespace lockstep::kernels::cuda
