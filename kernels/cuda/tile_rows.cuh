// The steps of a pass that one warp takes on its 16 events of a chunk.
//
// Invariants: padding units have the value 0 (see padding_bias), so they reach no gradient.
#pragma once

#include "kernels/cuda/tile_loss.cuh"

namespace lockstep::kernels {

// With weights of 0, this gives a unit the value 0 and a finite slope.
__device__ __forceinline__ float padding_bias(Activation activation) {
  if (activation == Activation::kSigmoid) return -INFINITY;
  return activation == Activation::kRadial ? 1e4F : 0.0F;
}

// Each pair of biases is stored twice over, as an accumulator holds it.
__device__ __forceinline__ void publish_bias(const TilePlan& plan, int index, float value) {
  float* first = on_chip<float>(plan.biases) + 2 * index - (index & 1);
  first[0] = first[2] = value;
}

// Where the weight tiles of a product lie.
struct TileWalk {
  int start, strip_step, depth_step;
};

template <TileClass kClass>
class TileRows {
 public:
  __device__ TileRows(const MlpLaunch& launch, const TileBlock& block, int row_tile)
      : columns(block.rows(row_tile)),
        weights(block.weights<kClass>()),
        first_row(row_tile * kTileSide),
        launch_(launch),
        block_(block),
        biases_(ptx::opaque(block.plan.biases + lane_index() % 4 * sizeof(float4))) {}

  const SharedTiles columns;
  const WeightTiles<kClass> weights;
  const int first_row;

  // The column of a buffer's records.
  __device__ int record(int buffer) const {
    return block_.plan.layers[0].inputs + buffer * launch_.record.bytes;
  }

  __device__ TileLoss loss(int buffer, double& sum) const {
    return {launch_, block_, block_.turns[buffer], record(buffer), first_row, sum};
  }

  // `biases` is the index of the first strip's.
  template <int kStrips>
  __device__ __forceinline__ void start_sums(Accumulator (&z)[kStrips], int biases) const {
#pragma unroll
    for (int half = 0; half < 2 * kStrips; ++half) {
      const float4 four = on_chip<float4>(biases_ + biases * kBiasBytes)[half * 4];
      float* cells = z[half / 2].cell + half % 2 * 4;
      cells[0] = four.x, cells[1] = four.y, cells[2] = four.z, cells[3] = four.w;
    }
  }

  // Adds the product of `depth` strips, from column `column` on, with their weights. Each strip's
  // operands are loaded while those of the one before it are multiplied.
  template <Read kWeights, int kStrips>
  __device__ __forceinline__ void add_product(Accumulator (&sum)[kStrips], int column,
                                              TileWalk walk, int depth) const {
    struct Operands {
      Fragment left, right[kStrips];
    } even, odd;
    const auto load = [&](Operands& to) {
      to.left = columns.load<Read::kLeft>(column);
#pragma unroll
      for (int n = 0; n < kStrips; ++n) {
        to.right[n] = weights.template load<kWeights>(walk.start + n * walk.strip_step);
      }
      column += kStripBytes;
      walk.start += walk.depth_step;
    };
    const auto add = [&](const Operands& from) {
#pragma unroll
      for (int n = 0; n < kStrips; ++n) mma(sum[n], from.left, from.right[n]);
    };
    load(even);
#pragma unroll 1
    for (; depth > 2; depth -= 2) {
      load(odd);
      add(even);
      load(even);
      add(odd);
    }
    if (depth == 1) return add(even);
    load(odd);
    add(even);
    add(odd);
  }

  template <int kStrips>
  __device__ __forceinline__ static void activate(Activation kind, const Accumulator (&z)[kStrips],
                                                  Fragment (&values)[kStrips],
                                                  Fragment (&slopes)[kStrips]) {
    with_activation(kind, [&](auto function) {
#pragma unroll
      for (int i = 0; i < 4 * kStrips; ++i) {
        const auto low = decltype(function)::template at<FastMath>(z[i / 4].cell[i % 4 * 2]);
        const auto high = decltype(function)::template at<FastMath>(z[i / 4].cell[i % 4 * 2 + 1]);
        values[i / 4].pair[i % 4] = ptx::pack(low.value, high.value);
        slopes[i / 4].pair[i % 4] = ptx::pack(low.slope, high.slope);
      }
    });
  }

  // Applies the masks that draw_dropout_masks left at column `deltas`.
  template <int kStrips>
  __device__ __forceinline__ void drop(int deltas, Fragment (&values)[kStrips],
                                       Fragment (&slopes)[kStrips]) const {
#pragma unroll
    for (int n = 0; n < kStrips; ++n) {
      const Fragment factors = columns.load<Read::kLeft>(deltas + n * kStripBytes);
      values[n] = values[n] * factors;
      slopes[n] = slopes[n] * factors;
    }
    __syncwarp();
  }

  template <int kStrips>
  __device__ __forceinline__ void store(int column, const Fragment (&strips)[kStrips]) const {
#pragma unroll
    for (int n = 0; n < kStrips; ++n) columns.store(column + n * kStripBytes, strips[n]);
  }

 private:
  const MlpLaunch& launch_;
  const TileBlock& block_;
  int biases_;
};

}  // namespace lockstep::kernels
