// Passes over a chunk for a network of any shape, a layer at a time through shared memory. The
// parts meet between layers.
#pragma once

#include "kernels/cuda/mlp/tensor_core/layer_gemm.cuh"
#include "kernels/cuda/mlp/tensor_core/loss.cuh"

namespace lockstep::kernels {

template <TileKind kKind>
class LayeredPasses : TileLegs<kKind> {
  using Legs = TileLegs<kKind>;
  using Legs::block_, Legs::hidden_, Legs::row_tile_, Legs::rows_, Legs::own;

 public:
  __device__ LayeredPasses(const MlpLaunch& launch, const TileBlock<kKind>& block, int warp)
      : Legs(launch, block, warp) {}

  // Leaves every layer's values and deltas in the rows, from the next barrier. meanwhile() runs
  // once, when only the first part has work.
  template <class Meanwhile>
  __device__ __forceinline__ void train(const Pass& pass, Meanwhile meanwhile) const {
    const Leg last = forward(pass.buffer, pass.drops);
    if (last.strips > 0) differentiate(last, pass);
    meanwhile();
    backward();
  }

  // The chunk holds the first of `events`.
  __device__ __forceinline__ void validate(int buffer, Stretch events) const {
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
  static constexpr int kWidest = kProductStrips<kKind>;

  __device__ int outputs() const { return this->launch_.problem.train.output_count; }

  __device__ __forceinline__ static void meet() {
    Legs::kByGroups ? share_tiles() : __syncthreads();
  }

  // Leaves the hidden layers' values in the rows, and their slopes where the deltas will go.
  // Returns the output layer's leg.
  __device__ __forceinline__ Leg forward(int buffer, bool drops) const {
    Leg leg = this->first_leg(buffer);
#pragma unroll 1
    for (int l = 0; l < hidden_;) {
#pragma unroll 1
      for (; leg.strips > 0; move_on<Read::kRightTransposed>(leg, kWidest)) {
        Accumulator z[kWidest];
        this->start_sums(z, leg);
        with_activation(this->activation_, [&](auto function) {
          this->finish_product(z);
          for_strips_of(leg, [&](int n) {
            TileResponse tile = this->respond(function, z[n]);
            if (drops) [[unlikely]] {
              tile = this->dropped(tile, leg, n);
            }
            own(leg.values, n).store(tile.values);
            own(leg.deltas, n).store(tile.slopes);
          });
        });
      }
      leg = this->leg_at(++l);
      meet();
    }
    return leg;
  }

  // Writes the outputs' deltas.
  __device__ __forceinline__ void differentiate(const Leg& leg, const Pass& pass) const {
    const TileLoss<kKind> loss(this->launch_, block_, pass, row_tile_);
    if (outputs() <= kTileSide) {
      Accumulator z[1];
      this->start_sums(z, leg);
      this->finish_product(z);
      return own(leg.deltas, 0).store(loss.of_strip(z[0]));
    }
    for_logits(leg, [&](const Accumulator& z, int strip) { loss.store_logits(z, strip); });
    loss.of_stored_logits(rows_.at(leg.deltas));
  }

  // Turns the slopes into deltas.
  __device__ __forceinline__ void backward() const {
#pragma unroll 1
    for (int index = hidden_ + 1; index <= 2 * hidden_; ++index) {
      Leg leg = this->leg_at(index);
      meet();
#pragma unroll 1
      for (; leg.strips > 0; move_on<Read::kRight>(leg, kWidest)) {
        Accumulator passed[kWidest];
        clear(passed);
        this->template start_product<Read::kRight>(passed, rows_.at(leg.factors),
                                                   this->weights_of(leg), leg.depth, leg.strips);
        Fragment slopes[kWidest] = {};
        for_strips_of(leg,
                      [&](int n) { slopes[n] = own(leg.deltas, n).template load<Read::kLeft>(); });
        this->finish_product(passed);
        __syncwarp();
        for_strips_of(leg, [&](int n) { own(leg.deltas, n).store(slopes[n] * pack(passed[n])); });
      }
    }
  }

  // Calls visit(sums, strip) for the output layer's leg.
  template <class Visit>
  __device__ __forceinline__ void for_logits(Leg leg, Visit visit) const {
#pragma unroll 1
    for (int strip = 0; leg.strips > 0; ++strip, move_on<Read::kRightTransposed>(leg, 1)) {
      Accumulator z[1];
      this->start_sums(z, leg);
      this->finish_product(z);
      visit(z[0], strip);
    }
  }

  // Those of its next product.
  template <class Visit>
  __device__ __forceinline__ static void for_strips_of(const Leg& leg, Visit visit) {
#pragma unroll
    for (int n = 0; n < kWidest; ++n) {
      if (n == 0 || n < leg.strips) visit(n);
    }
  }

  // Leaves `strips` of a leg's behind.
  template <Read kWeights>
  __device__ __forceinline__ void move_on(Leg& leg, int strips) const {
    leg.weights += strips * (kSumsRows<kWeights> ? 2 * leg.weight_piece_bytes : block_.kUnitStep);
    leg.strips -= strips;
    leg.deltas = rows_.at(leg.deltas).at(0, strips).address;
    leg.values = rows_.at(leg.values).at(0, strips).address;
    leg.biases += strips * kRowTileBytes;
  }
};

}  // namespace lockstep::kernels
