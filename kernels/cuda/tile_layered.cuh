// Passes over a chunk for a network of any shape, a layer at a time through shared memory.
//
// Mapping: warp w takes row tile w % row_tiles. The warps of one row tile split each layer's
//          strips into parts, and meet between layers. The first part has the whole output layer.
#pragma once

#include "kernels/cuda/tile_rows.cuh"

namespace lockstep::kernels {

template <TileClass kClass>
class LayeredPasses {
 public:
  __device__ LayeredPasses(const MlpLaunch& launch, const TileBlock& block, int warp)
      : launch_(launch),
        block_(block),
        rows_(launch, block, warp & (block.row_tiles<kClass>() - 1)),
        part_(warp / block.row_tiles<kClass>()) {}

  // Leaves every layer's values and deltas in the rows, from the next barrier.
  __device__ __forceinline__ void train(int buffer, bool drops, double& loss) const {
    forward_hidden<true>(buffer, drops);
    if (part_ == 0) differentiate(buffer, loss);
    for (int l = last(); l > 0; --l) {
      const TileLayer layer = block_.plan.layers[l];
      meet();
      for_own_strips(layer.input_strips,
                     [&]<int kStrips>(int strip) { backward<kStrips>(layer, strip); });
    }
  }

  __device__ __forceinline__ void validate(int buffer, Stretch events) const {
    forward_hidden<false>(buffer, false);
    if (part_ != 0) return;
#pragma unroll 1
    for (int strip = 0; strip * kTileSide < outputs(); ++strip) {
      const Accumulator z = output_sums(buffer, strip);
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int event = events.begin + rows_.first_row + Accumulator::row(i);
        const int output = strip * kTileSide + Accumulator::column(i);
        if (event < events.end && output < outputs()) {
          row_of(block_.job.outputs, event, outputs())[output] = z.cell[i];
        }
      }
    }
  }

 private:
  // The most strips whose sums and operands fit in the registers. Chained kernels only validate so.
  static constexpr int kWidest =
      kClass.blocks * kClass.warps > 8 || kClass.chain_strips > 0 ? 2 : 4;

  __device__ int last() const { return block_.job.shape.depth - 1; }
  __device__ int outputs() const { return launch_.problem.train.output_count; }
  __device__ int part_bits() const { return kClass.chain_strips > 0 ? 0 : block_.plan.part_bits; }

  __device__ __forceinline__ static void meet() {
    if constexpr (kClass.chain_strips > 0) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  // Calls visit<count>(first strip) for runs of strips that make up this warp's part.
  template <class Visit>
  __device__ __forceinline__ void for_own_strips(int strips, Visit visit) const {
    const int length = (strips + (1 << part_bits()) - 1) >> part_bits();
    int strip = part_ * length;
    const int end = lesser(strip + length, strips);
#pragma unroll 1
    for (; strip + kWidest <= end; strip += kWidest) visit.template operator()<kWidest>(strip);
    if (kWidest > 2 && strip + 2 <= end) {
      visit.template operator()<2>(strip);
      strip += 2;
    }
    if (strip < end) visit.template operator()<1>(strip);
  }

  __device__ TileLayer layer_at(int buffer, int l) const {
    TileLayer layer = block_.plan.layers[l];
    if (l == 0) layer.inputs += buffer * launch_.record.bytes;
    return layer;
  }

  template <int kStrips>
  __device__ __forceinline__ void sum_inputs(Accumulator (&z)[kStrips], const TileLayer& layer,
                                             int strip) const {
    rows_.start_sums(z, layer.biases + strip * kTileSide);
    rows_.template add_product<Read::kRightTransposed>(
        z, layer.inputs, {layer.tile(strip, 0), kTileBytes, layer.output_strips * kTileBytes},
        layer.input_strips);
  }

  // While training, slopes wait where the deltas will go.
  template <bool kTraining>
  __device__ __forceinline__ void forward_hidden(int buffer, bool drops) const {
    const Activation activation = block_.job.shape.activation;
    for (int l = 0; l < last(); ++l) {
      const TileLayer layer = layer_at(buffer, l);
      for_own_strips(layer.output_strips, [&]<int kStrips>(int strip) {
        Accumulator z[kStrips];
        Fragment values[kStrips];
        Fragment slopes[kStrips];
        sum_inputs(z, layer, strip);
        rows_.activate(activation, z, values, slopes);
        if (drops) rows_.drop(layer.deltas + strip * kStripBytes, values, slopes);
        rows_.store(layer.values + strip * kStripBytes, values);
        if (kTraining) rows_.store(layer.deltas + strip * kStripBytes, slopes);
      });
      meet();
    }
  }

  __device__ __forceinline__ Accumulator output_sums(int buffer, int strip) const {
    Accumulator z[1];
    sum_inputs(z, layer_at(buffer, last()), strip);
    return z[0];
  }

  __device__ __forceinline__ void differentiate(int buffer, double& sum) const {
    const TileLoss loss = rows_.loss(buffer, sum);
    const int deltas = block_.plan.layers[last()].deltas;
    if (outputs() <= kTileSide) {
      return rows_.columns.store(deltas, loss.of_strip(output_sums(buffer, 0)));
    }
#pragma unroll 1
    for (int strip = 0; strip * kTileSide < outputs(); ++strip) {
      loss.store_logits(output_sums(buffer, strip), strip);
    }
    loss.of_stored_logits(deltas);
  }

  // Passes the layer's deltas back to kStrips strips of its inputs.
  template <int kStrips>
  __device__ __forceinline__ void backward(const TileLayer& layer, int strip) const {
    Accumulator passed[kStrips] = {};
    rows_.template add_product<Read::kRight>(
        passed, layer.deltas, {layer.tile(0, strip), layer.output_strips * kTileBytes, kTileBytes},
        layer.output_strips);
    // The previous layer's deltas end where its values begin.
    const int column = layer.inputs - (layer.input_strips - strip) * kStripBytes;
    Fragment deltas[kStrips];
#pragma unroll
    for (int n = 0; n < kStrips; ++n) {
      deltas[n] =
          rows_.columns.template load<Read::kLeft>(column + n * kStripBytes) * pack(passed[n]);
    }
    __syncwarp();
    rows_.store(column, deltas);
  }

  const MlpLaunch& launch_;
  const TileBlock& block_;
  TileRows<kClass> rows_;
  int part_;
};

}  // namespace lockstep::kernels
