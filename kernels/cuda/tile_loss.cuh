// The loss of one row tile's events, and the deltas of their outputs.
//
// Up to 16 outputs stay in the accumulator, where four lanes share an event. More go through shared
// memory, with a lane for each event. Rows past the chunk's end get deltas of 0.
#pragma once

#include "kernels/cuda/tile_block.cuh"

namespace lockstep::kernels {

class TileLoss {
 public:
  // `record` is the column of the chunk's records, and `sum` this lane's share of the weighted
  // loss.
  __device__ TileLoss(const MlpLaunch& launch, const TileBlock& block, const Turn& turn, int record,
                      int first_row, double& sum)
      : launch_(launch),
        block_(block),
        turn_(turn),
        labels_(record + launch.record.labels),
        first_row_(first_row),
        sum_(sum) {}

  __device__ __forceinline__ Fragment of_strip(const Accumulator& z) const {
    return outputs() == 1 ? of_one(z) : of_several(z);
  }

  __device__ __forceinline__ void store_logits(const Accumulator& z, int strip) const {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int output = strip * kTileSide + Accumulator::column(i);
      if (output < outputs()) logits_of(first_row_ + Accumulator::row(i))[output] = z.cell[i];
    }
  }

  // Writes the deltas at column `deltas`.
  __device__ __forceinline__ void of_stored_logits(int deltas) const {
    __syncwarp();
    if (lane_index() >= kTileSide) return;
    const int row = first_row_ + lane_index();
    const Outputs z = logits_of(row);
    const float weight = weight_of(row);
    sum_ += weight * loss().differentiate<FastMath>(head(), z, labels_of(row) + 1);
    uint32_t* pairs = on_chip<uint32_t>(row * block_.plan.row_bytes + deltas);
    const float scale = weight * launch_.delta_scale;
#pragma unroll 1
    for (int k = 0; k < z.count; k += 2) {
      pairs[k / 2] = ptx::pack(scale * z[k], k + 1 < z.count ? scale * z[k + 1] : 0.0F);
    }
  }

 private:
  __device__ int outputs() const { return launch_.problem.train.output_count; }
  __device__ Head head() const { return launch_.problem.train.head; }
  __device__ Loss loss() const { return block_.job.recipe.loss; }

  __device__ const float* labels_of(int row) const {
    return on_chip<float>(row * block_.plan.row_bytes + labels_);
  }

  __device__ float weight_of(int row) const { return row < turn_.rows ? labels_of(row)[0] : 0.0F; }

  __device__ Outputs logits_of(int row) const {
    return {on_chip<float>(block_.plan.logits) + row, kLogitStride, outputs()};
  }

  // Lanes 4 g and 4 g + 1 take events g and g + 8.
  __device__ __forceinline__ Fragment of_one(const Accumulator& z) const {
    const int side = lane_index() % 4;
    const int row = first_row_ + lane_index() / 4 + side % 2 * 8;
    const float2 label = *reinterpret_cast<const float2*>(labels_of(row));
    const float weight = side < 2 && row < turn_.rows ? label.x : 0.0F;
    const Loss kind = loss();
    const float lower = __shfl_xor_sync(kWholeWarp, z.cell[2], 1);
    float output = side == 0 ? z.cell[0] : lower;
    sum_ += weight * kind.differentiate<FastMath>(
                         head() == Head::kBinary ? Head::kBinary : Head::kRegression,
                         {&output, 1, 1}, &label.y);
    const uint32_t own = ptx::pack(output * (weight * launch_.delta_scale), 0);
    const uint32_t other = __shfl_xor_sync(kWholeWarp, own, 1);
    return {{side == 0 ? own : 0, side == 0 ? other : 0, 0, 0}};
  }

  __device__ __forceinline__ Fragment of_several(const Accumulator& sums) const {
    Fragment deltas{};
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const int row = first_row_ + lane_index() / 4 + side * 8;
      const float* targets = labels_of(row) + 1;
      const float weight = weight_of(row);
      float z[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        z[i] = side == 0 ? sums.cell[cell_of(i)] : sums.cell[cell_of(i) + 2];
      sum_ += weight * (head() == Head::kSoftmax ? softmax(z, targets[0]) : errors(z, targets));
      const float scale = weight * launch_.delta_scale;
      deltas = {{deltas.pair[1], ptx::pack(scale * z[0], scale * z[1]),  // the first side moves up
                 deltas.pair[3], ptx::pack(scale * z[2], scale * z[3])}};
    }
    return deltas;
  }

  // Of this lane's four outputs of the tile's upper event.
  __device__ static constexpr int cell_of(int i) { return i % 2 + i / 2 * 4; }
  __device__ static int output_of(int i) { return Accumulator::column(cell_of(i)); }

  __device__ static float total_of_event(float part) {
    part += __shfl_xor_sync(kWholeWarp, part, 1);
    return part + __shfl_xor_sync(kWholeWarp, part, 2);
  }

  // As Loss::differentiate, these two overwrite z with the gradient. They return this lane's part
  // of the loss.
  __device__ __forceinline__ float errors(float (&z)[4], const float* targets) const {
    float part = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      z[i] = output_of(i) < outputs() ? z[i] - targets[output_of(i)] : 0;
      part += 0.5F * z[i] * z[i];
    }
    return part;
  }

  __device__ __forceinline__ float softmax(float (&z)[4], float label) const {
    const Loss kind = loss();
    const float floor = FastMath::divide(kind.smoothing, static_cast<float>(outputs()));
    float targets[4];
    float top = -INFINITY;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const bool real = output_of(i) < outputs();
      targets[i] = output_of(i) == static_cast<int>(label) ? floor + (1 - kind.smoothing)
                                                           : (real ? floor : 0);
      z[i] = real ? z[i] : -1e30F;
      top = fmaxf(top, z[i]);
    }
    top = fmaxf(top, __shfl_xor_sync(kWholeWarp, top, 1));
    top = fmaxf(top, __shfl_xor_sync(kWholeWarp, top, 2));
    float p[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) p[i] = FastMath::exp(z[i] - top);
    const float total = total_of_event((p[0] + p[1]) + (p[2] + p[3]));

    const bool entropy = kind.kind == LossKind::kCrossEntropy;
    float part = 0;
    float mean_error = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      p[i] = FastMath::divide(p[i], total);
      const float error = p[i] - targets[i];
      part += entropy ? targets[i] * (FastMath::log(total) - (z[i] - top)) : 0.5F * error * error;
      mean_error += p[i] * error;
      z[i] = error;
    }
    if (entropy) return part;
    mean_error = total_of_event(mean_error);
#pragma unroll
    for (int i = 0; i < 4; ++i) z[i] = p[i] * (z[i] - mean_error);
    return part;
  }

  const MlpLaunch& launch_;
  const TileBlock& block_;
  const Turn& turn_;
  int labels_, first_row_;
  double& sum_;
};

}  // namespace lockstep::kernels
