// This file computes the loss of one row tile's events, and the deltas of their outputs.
//
// Up to 16 outputs stay in the accumulator, where four lanes share an event. More go through shared
// memory, with a lane for each event. Rows past the chunk's end get deltas of 0.
#pragma once

#include "kernels/cuda/mlp/tensor_core/block.cuh"

namespace lockstep::kernels::cuda {

template <TensorCoreKind kKind>
class TileLoss {
 public:
  // The constructor loads the labels early, before the outputs are ready.
  __device__ __forceinline__ TileLoss(const MlpLaunch& launch, const TensorCoreBlock<kKind>& block,
                                      const Pass& pass, int row_tile)
      : launch_(launch),
        block_(block),
        loss_(block.job.config.loss),
        labels_(block.rows(block.plan.labels + pass.buffer)),
        rows_(pass.chunk.rows),
        first_row_(row_tile * kTileSide),
        lane_(ptx::opaque(lane_index())),
        sum_(pass.loss),
        own_{labels_.word<float2>(row_on(0), 0), labels_.word<float2>(row_on(1), 0)} {}

  __device__ __forceinline__ Fragment deltas_of_strip(const Accumulator& z) const {
    return outputs() == 1 ? single_output_deltas(z) : multi_output_deltas(z);
  }

  __device__ __forceinline__ void store_logits(const Accumulator& z, int strip) const {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int output = strip * kTileSide + Accumulator::column(i, lane_);
      if (output < outputs())
        logits_of(first_row_ + Accumulator::row(i, lane_))[output] = z.cell[i];
    }
  }

  // `deltas` is the first tile of the outputs' deltas.
  __device__ __forceinline__ void deltas_of_stored_logits(SharedTile deltas) const {
    __syncwarp();
    if (lane_ >= kTileSide) return;
    const int row = first_row_ + lane_;
    const OutputSpan z = logits_of(row);
    const float weight = weight_of(row);
    sum_ += weight * loss_.differentiate<FastMath>(head(), regression(), z, Targets{labels_, row});
    const float scale = weight * launch_.delta_scale;
#pragma unroll 1
    for (int k = 0; k < z.count; k += 2) {
      deltas.word(row, k / 2) = ptx::pack(scale * z[k], k + 1 < z.count ? scale * z[k + 1] : 0.0F);
    }
  }

 private:
  struct Targets {
    SharedTile labels;
    int row;

    __device__ float operator[](int index) const { return labels.word<float>(row, 1 + index); }
  };

  __device__ int outputs() const { return launch_.problem.train.output_count; }
  __device__ Head head() const { return launch_.problem.train.head; }

  __device__ const Regression& regression() const { return launch_.problem.train.regression; }

  __device__ float weight_of(int row) const {
    return row < rows_ ? labels_.word<float>(row, 0) : 0.0F;
  }

  __device__ OutputSpan logits_of(int row) const {
    return {shared_at<float>(block_.plan.logits) + row, kLogitStride, outputs()};
  }

  // Returns the row of the lane's upper (0) or lower (1) event.
  __device__ int row_on(int side) const { return first_row_ + lane_ / 4 + side * 8; }

  // Only the first of each four lanes has the outputs.
  __device__ __forceinline__ Fragment single_output_deltas(const Accumulator& z) const {
    Fragment deltas{};
    const auto evaluate = [&](Head head, LossKind kind, const Regression& regression) {
      float part = 0;
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        const float weight = lane_ % 4 == 0 && row_on(side) < rows_ ? own_[side].x : 0.0F;
        float output = z.cell[2 * side];
        part += weight * Loss{kind, loss_.smoothing}.differentiate<FastMath>(
                             head, regression, {&output, 1, 1}, &own_[side].y);
        deltas.pair[side] = ptx::pack(output * (weight * launch_.delta_scale), 0);
      }
      sum_ += part;
    };
    if (head() == Head::kBinary && loss_.kind == LossKind::kCrossEntropy) {
      evaluate(Head::kBinary, LossKind::kCrossEntropy, {});
    } else if (head() == Head::kBinary) {
      evaluate(Head::kBinary, LossKind::kSquaredError, {});
    } else if (regression().is_least_squares(loss_.kind)) {
      evaluate(Head::kRegression, LossKind::kSquaredError, {});
    } else {
      evaluate(Head::kRegression, loss_.kind, regression());
    }
    return deltas;
  }

  __device__ __forceinline__ Fragment multi_output_deltas(const Accumulator& sums) const {
    Fragment deltas{};
    float part = 0;
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const int row = row_on(side);
      const Targets targets{labels_, row};
      const float weight = weight_of(row);
      float z[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        z[i] = side == 0 ? sums.cell[cell_of(i)] : sums.cell[cell_of(i) + 2];
      part += weight * (head() == Head::kSoftmax ? softmax(z, targets[0]) : errors(z, targets));
      const float scale = weight * launch_.delta_scale;
      deltas = {{deltas.pair[1], ptx::pack(scale * z[0], scale * z[1]),  // Side 0 moves up.
                 deltas.pair[3], ptx::pack(scale * z[2], scale * z[3])}};
    }
    sum_ += part;
    return deltas;
  }

  // Returns the accumulator cell of the lane's output i of 4, for the upper event.
  __device__ static constexpr int cell_of(int i) { return i % 2 + i / 2 * 4; }
  __device__ int output_of(int i) const { return Accumulator::column(cell_of(i), lane_); }

  __device__ static float total_of_event(float part) {
    part += __shfl_xor_sync(kFullMask, part, 1);
    return part + __shfl_xor_sync(kFullMask, part, 2);
  }

  // Like Loss::differentiate, these two write the gradient to z and return the lane's loss.
  __device__ __forceinline__ float errors(float (&z)[4], Targets targets) const {
    float part = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (output_of(i) < outputs()) {
        part +=
            regression().template differentiate<FastMath>(loss_.kind, z[i], targets[output_of(i)]);
      } else {
        z[i] = 0;
      }
    }
    return part;
  }

  __device__ __forceinline__ float softmax(float (&z)[4], float label) const {
    const float off_target = FastMath::divide(loss_.smoothing, static_cast<float>(outputs()));
    float targets[4];
    float max_logit = -INFINITY;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const bool valid = output_of(i) < outputs();
      targets[i] = output_of(i) == static_cast<int>(label) ? off_target + (1 - loss_.smoothing)
                                                           : (valid ? off_target : 0);
      z[i] = valid ? z[i] : -1e30F;
      max_logit = fmaxf(max_logit, z[i]);
    }
    max_logit = fmaxf(max_logit, __shfl_xor_sync(kFullMask, max_logit, 1));
    max_logit = fmaxf(max_logit, __shfl_xor_sync(kFullMask, max_logit, 2));
    float p[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) p[i] = FastMath::exp(z[i] - max_logit);
    const float total = total_of_event((p[0] + p[1]) + (p[2] + p[3]));

    const bool entropy = loss_.kind == LossKind::kCrossEntropy;
    float part = 0;
    float mean_error = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      p[i] = FastMath::divide(p[i], total);
      const float error = p[i] - targets[i];
      part +=
          entropy ? targets[i] * (FastMath::log(total) - (z[i] - max_logit)) : 0.5F * error * error;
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
  const TensorCoreBlock<kKind>& block_;
  Loss loss_;
  SharedTile labels_;
  int rows_, first_row_;
  unsigned lane_;
  double& sum_;
  float2 own_[2];  // These are the weight and the first target of the lane's two events.
};

}  // namespace lockstep::kernels::cuda
