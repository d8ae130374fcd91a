// These passes take a chunk through a network of any shape, a layer at a time in shared memory.
#pragma once

#include "kernels/cuda/mlp/tensor_core/layer_gemm.cuh"
#include "kernels/cuda/mlp/tensor_core/loss.cuh"

namespace lockstep::kernels::cuda {

template <TensorCoreKind kKind>
class LayeredPasses : LayerOps<kKind> {
  using Ops = LayerOps<kKind>;
  using Ops::block_, Ops::hidden_, Ops::row_tile_, Ops::rows_, Ops::own;

 public:
  __device__ LayeredPasses(const MlpLaunch& launch, const TensorCoreBlock<kKind>& block, int warp)
      : Ops(launch, block, warp) {}

  // After the next barrier, the rows hold every layer's values and deltas. overlapped() runs once,
  // when only the first part has work.
  template <class Overlapped>
  __device__ __forceinline__ void train(const Pass& pass, Overlapped overlapped) const {
    const LayerGemm last = forward(pass.buffer, pass.has_dropout);
    if (last.strips > 0) differentiate(last, pass);
    overlapped();
    backward();
  }

  // The chunk holds the first of `events`.
  __device__ __forceinline__ void validate(int buffer, IndexRange events) const {
    for_logits(forward(buffer, false), [&](const Accumulator& z, int strip) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int event = events.begin + row_tile_ * kTileSide + Accumulator::row(i);
        const int output = strip * kTileSide + Accumulator::column(i);
        if (event < events.end && output < outputs()) {
          row_of(block_.job.outputs, event, outputs())[output] = z.cell[i];
        }
      }
    });
  }

 private:
  static constexpr int kMaxStrips = kGemmStrips<kKind>;

  __device__ int outputs() const { return this->launch_.problem.train.output_count; }

  __device__ __forceinline__ static void sync() {
    Ops::kByWarpgroups ? sync_tiles() : __syncthreads();
  }

  // Leaves the hidden layers' values in the rows, and their derivatives where the deltas will go.
  // Returns the output layer's GEMM.
  __device__ __forceinline__ LayerGemm forward(int buffer, bool has_dropout) const {
    LayerGemm gemm = this->first_gemm(buffer);
#pragma unroll 1
    for (int l = 0; l < hidden_;) {
#pragma unroll 1
      for (; gemm.strips > 0; advance<Read::kRightTransposed>(gemm, kMaxStrips)) {
        Accumulator z[kMaxStrips];
        this->start_sums(z, gemm);
        with_activation(this->activation_, [&](auto function) {
          this->finish_gemm(z);
          for_strips_of(gemm, [&](int n) {
            ActivatedTile tile = ActivatedTile::of(function, z[n]);
            if (has_dropout) [[unlikely]] {
              tile = this->apply_dropout(tile, gemm, n);
            }
            own(gemm.values, n).store(tile.values);
            own(gemm.deltas, n).store(tile.derivatives);
          });
        });
      }
      gemm = this->gemm_at(++l);
      sync();
    }
    return gemm;
  }

  // Writes the outputs' deltas.
  __device__ __forceinline__ void differentiate(const LayerGemm& gemm, const Pass& pass) const {
    const TileLoss<kKind> loss(this->launch_, block_, pass, row_tile_);
    if (outputs() <= kTileSide) {
      Accumulator z[1];
      this->start_sums(z, gemm);
      this->finish_gemm(z);
      return own(gemm.deltas, 0).store(loss.deltas_of_strip(z[0]));
    }
    for_logits(gemm, [&](const Accumulator& z, int strip) { loss.store_logits(z, strip); });
    loss.deltas_of_stored_logits(rows_.at(gemm.deltas));
  }

  // Turns the derivatives into deltas.
  __device__ __forceinline__ void backward() const {
#pragma unroll 1
    for (int index = hidden_ + 1; index <= 2 * hidden_; ++index) {
      LayerGemm gemm = this->gemm_at(index);
      sync();
#pragma unroll 1
      for (; gemm.strips > 0; advance<Read::kRight>(gemm, kMaxStrips)) {
        Accumulator upstream[kMaxStrips];
        clear(upstream);
        this->template start_gemm<Read::kRight>(upstream, rows_.at(gemm.left),
                                                this->weights_of(gemm), gemm.depth, gemm.strips);
        Fragment derivatives[kMaxStrips] = {};
        for_strips_of(gemm, [&](int n) {
          derivatives[n] = own(gemm.deltas, n).template load<Read::kLeft>();
        });
        this->finish_gemm(upstream);
        __syncwarp();
        for_strips_of(
            gemm, [&](int n) { own(gemm.deltas, n).store(derivatives[n] * pack(upstream[n])); });
      }
    }
  }

  // Calls visit(sums, strip) for each strip of the output layer.
  template <class Visit>
  __device__ __forceinline__ void for_logits(LayerGemm gemm, Visit visit) const {
#pragma unroll 1
    for (int strip = 0; gemm.strips > 0; ++strip, advance<Read::kRightTransposed>(gemm, 1)) {
      Accumulator z[1];
      this->start_sums(z, gemm);
      this->finish_gemm(z);
      visit(z[0], strip);
    }
  }

  // Calls visit(n) for the strips that the next GEMM computes.
  template <class Visit>
  __device__ __forceinline__ static void for_strips_of(const LayerGemm& gemm, Visit visit) {
#pragma unroll
    for (int n = 0; n < kMaxStrips; ++n) {
      if (n == 0 || n < gemm.strips) visit(n);
    }
  }

  // Moves past the first `strips` strips.
  template <Read kWeights>
  __device__ __forceinline__ void advance(LayerGemm& gemm, int strips) const {
    gemm.weights += strips * (kSumsRows<kWeights> ? 2 * gemm.weight_piece_bytes : kRowTileBytes);
    gemm.strips -= strips;
    gemm.deltas = rows_.at(gemm.deltas).at(0, strips).address;
    gemm.values = rows_.at(gemm.values).at(0, strips).address;
    gemm.biases += strips * kRowTileBytes;
  }
};

}  // namespace lockstep::kernels::cuda
