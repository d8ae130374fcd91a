// The forward and backward passes of a tensor-core network over one chunk of 64 events.
//
// Mapping:    warp w computes events 32 (w % 2) to 32 (w % 2) + 31 of the strips w / 2,
//             w / 2 + warps / 2, ... of a layer. Warps 0 and 1 compute the whole output layer, so
//             that the loss can follow with a lane per event and no block barrier.
// Invariants: padding units have value and slope 0, and rows past the chunk's end have delta 0, so
//             neither reaches a gradient. Chunks of up to 32 events leave the odd warps idle.
#pragma once

#include "kernels/cuda/tile_block.cuh"

namespace lockstep::kernels {

class TilePasses {
 public:
  // `buffer` says which of the two input buffers holds the chunk.
  __device__ TilePasses(const MlpLaunch& launch, TileBlock& block, int buffer, int rows)
      : launch_(launch), block_(block), buffer_(buffer), busy_(half_index() * kWarpSize < rows) {}

  // Ends with a barrier for each hidden layer. `start` is the chunk's place in the epoch.
  template <bool kTraining>
  __device__ __forceinline__ void forward_hidden(int start) const {
    for (int l = 0; l + 1 < block_.job.shape.depth; ++l) {
      const TileLayer layer = block_.plan.layers[l];
      for_own_strips(layer.output_tiles,
                     [&](int strip) { forward_strip<kTraining>(layer, l, strip, start); });
      __syncthreads();
    }
  }

  __device__ bool computes_outputs() const { return warp_index() < 2 && busy_; }

  // For warps that compute outputs: those of event threadIdx.x.
  __device__ __forceinline__ Outputs forward_outputs() const {
    const int last = block_.job.shape.depth - 1;
    const TileLayer layer = block_.plan.layers[last];
    float* logits = on_chip<float>(block_.plan.logits) + half_index() * kWarpSize;
#pragma unroll 1
    for (int strip = 0; strip < layer.output_tiles; ++strip) {
      Accumulator z[2];
      sum_inputs(z, layer, last, strip);
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int output = strip * kTileSide + Accumulator::column(i);
        if (output >= layer.width) continue;
        logits[output * kLogitStride + Accumulator::row(i)] = z[0].cell[i];
        logits[output * kLogitStride + Accumulator::row(i) + kTileSide] = z[1].cell[i];
      }
    }
    __syncwarp();
    return {logits + lane_index(), kLogitStride, layer.width};
  }

  __device__ __forceinline__ void differentiate_loss(Outputs z, int rows) const {
    const EventView& train = launch_.problem.train;
    const int event = threadIdx.x;
    const float* label = on_chip<float>(block_.plan.labels + buffer_ * block_.plan.label_bytes) +
                         event * (1 + train.target_count);
    const float weight = event < rows ? label[0] : 0.0F;
    const float loss = block_.job.recipe.loss.differentiate<FastMath>(train.head, z, label + 1);
    block_.loss[event] += weight * loss;
    const int deltas = block_.plan.layers[block_.job.shape.depth - 1].deltas;
#pragma unroll 1
    for (int k = 0; k < z.count; ++k) {
      *on_chip<uint16_t>(deltas + strip_offset(event, k)) =
          pack(z[k] * (weight * launch_.delta_scale), 0);
    }
  }

  // Ends with a barrier for each hidden layer.
  __device__ __forceinline__ void backward() const {
    for (int l = block_.job.shape.depth - 1; l > 0; --l) {
      const TileLayer layer = block_.plan.layers[l];
      for_own_strips(layer.input_tiles, [&](int strip) {
        Accumulator sum[2] = {};
        multiply_strips<Read::kRightTransposed>(sum, layer.deltas + half_offset(),
                                                layer.weights + strip * kTileBytes,
                                                layer.input_tiles * kTileBytes, layer.output_tiles);
        // The previous layer's strips end where this layer's begin.
        const int tile = layer.deltas - (layer.input_tiles - strip) * kStripBytes + half_offset();
        Fragment slopes[2] = {load_tile<Read::kLeft>(tile),
                              load_tile<Read::kLeft>(tile + kTileBytes)};
        __syncwarp();
#pragma unroll
        for (int t = 0; t < 2; ++t) {
          const Fragment passed = pack(sum[t]);
#pragma unroll
          for (int m = 0; m < 4; ++m) {
            slopes[t].pair[m] = multiply_pairs(slopes[t].pair[m], passed.pair[m]);
          }
          store_tile(tile + t * kTileBytes, slopes[t]);
        }
      });
      __syncthreads();
    }
  }

 private:
  __device__ static int half_index() { return warp_index() % 2; }
  __device__ static int half_offset() { return half_index() * 2 * kTileBytes; }

  template <class Visit>
  __device__ __forceinline__ void for_own_strips(int strips, Visit visit) const {
    if (!busy_) return;
#pragma unroll 1
    for (int strip = warp_index() / 2; strip < strips; strip += warp_count() / 2) visit(strip);
  }

  __device__ __forceinline__ void sum_inputs(Accumulator (&z)[2], const TileLayer& layer, int l,
                                             int strip) const {
    const float2* biases = on_chip<float2>(layer.biases) + strip * 8 + lane_index() % 4;
    const float2 left = biases[0];
    const float2 right = biases[4];
    z[0] = z[1] = {{left.x, left.y, left.x, left.y, right.x, right.y, right.x, right.y}};
    const int inputs = l == 0 ? buffer_ * layer.input_tiles * kStripBytes : layer.inputs;
    multiply_strips<Read::kRight>(z, inputs + half_offset(),
                                  layer.weights + strip * layer.input_tiles * kTileBytes,
                                  kTileBytes, layer.input_tiles);
  }

  template <bool kTraining>
  __device__ __forceinline__ void forward_strip(const TileLayer& layer, int l, int strip,
                                                int start) const {
    Accumulator z[2];
    sum_inputs(z, layer, l, strip);
    Fragment values[2];
    Fragment slopes[2];
    with_activation(block_.job.shape.activation, [&](auto function) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float* pair = z[i / 4].cell + i % 4 * 2;
        const auto low = decltype(function)::template at<FastMath>(pair[0]);
        const auto high = decltype(function)::template at<FastMath>(pair[1]);
        values[i / 4].pair[i % 4] = pack(low.value, high.value);
        slopes[i / 4].pair[i % 4] = pack(low.slope, high.slope);
      }
    });

    const bool drops = kTraining && block_.dropout.threshold > 0;
    if (drops || (strip + 1) * kTileSide > layer.width) {
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        const int unit = strip * kTileSide + Accumulator::column(4 * side);
        const Words factors = keep_factors(drops, l, start, unit, layer.width);
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          uint32_t& value = values[j / 2].pair[2 * side + j % 2];
          uint32_t& slope = slopes[j / 2].pair[2 * side + j % 2];
          value = multiply_pairs(value, factors.word[j]);
          slope = multiply_pairs(slope, factors.word[j]);
        }
      }
    }
    const int place = strip * kStripBytes + half_offset();
#pragma unroll
    for (int t = 0; t < 2; ++t) {
      store_tile(layer.values + place + t * kTileBytes, values[t]);
      if (kTraining) store_tile(layer.deltas + place + t * kTileBytes, slopes[t]);
    }
  }

  // Float16 factors for units `unit` and `unit + 1` of this lane's four events: 0 for padding and
  // for dropped units.
  __device__ __forceinline__ Words keep_factors(bool drops, int l, int start, int unit,
                                                int width) const {
    const Dropout& dropout = block_.dropout;
    const float scale = drops ? dropout.scale : 1.0F;
    const uint32_t kept = pack(unit < width ? scale : 0.0F, unit + 1 < width ? scale : 0.0F);
    if (!drops) return {{kept, kept, kept, kept}};
    Words bits = dropout.bits(l, start + half_index() * kWarpSize + lane_index() / 4, unit / 2);
#pragma unroll
    for (uint32_t& word : bits.word) word = __vcmpgeu2(word, dropout.threshold * 0x10001U) & kept;
    return bits;
  }

  const MlpLaunch& launch_;
  TileBlock& block_;
  int buffer_;
  bool busy_;
};

}  // namespace lockstep::kernels
