// This file holds what the threads of a tensor-core block share, besides the tiles.
#pragma once

#include "kernels/common/mlp/dropout.hpp"
#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/mlp/tensor_core/tile.cuh"

namespace lockstep::kernels::cuda {

constexpr int kOrderLength = 4 * kMaxChunkRows;

// One warp computes this for the whole block, a chunk ahead.
struct alignas(16) ChunkInfo {
  int start, rows;
  int earlier_rows;  // This and later_rows count the other rows of the batch.
  int later_rows;
  StepCount steps;             // This is the count at the chunk's end.
  float size, gradient_scale;  // These define the step, if the chunk ends its batch.

  __device__ int next() const { return start + rows; }
};

// Each ChunkInfo of an epoch follows from these settings and the chunk before.
struct alignas(16) StepConfig {
  UpdateRule rule;
  float beta1, beta2, weight_decay;
  float rate, keep;
  int batch_size, end;

  __device__ __forceinline__ static StepConfig of(const TrainConfig& config,
                                                  const EpochSlice& slice) {
    const Optimizer& optimizer = config.optimizer;
    const float rate = optimizer.rate_in(slice.epoch, config.epochs);
    return {optimizer.rule,
            optimizer.beta1,
            optimizer.beta2,
            optimizer.weight_decay,
            rate,
            StepCount{}.next(optimizer, rate, 1).keep,
            config.batch_size,
            slice.positions.end};
  }

  // Counts the step of a batch of so many events, and returns it.
  __device__ __forceinline__ OptimizerStep next_step(StepCount& steps, int rows,
                                                     float delta_scale) const {
    const float scale = FastMath::divide(1, delta_scale * static_cast<float>(rows));
    return {beta1, beta2, steps.next<FastMath>(*this, rate, scale).size, keep, scale, rule};
  }
};

// Registers are kept for the optimiser's state, so whatever is seldom used is read from here.
template <TensorCoreKind kKind>
struct TensorCoreBlock {
  static constexpr bool kWhole =
      kKind == TensorCoreKind::kWholeChunks || kKind == TensorCoreKind::kChained;

  TensorCorePlan plan;
  MlpJob job;
  EpochSlice slice;
  Dropout dropout;
  StepConfig config;
  ChunkInfo chunks[2];  // [parity of the chunk]
  // This ring buffer holds the events at the next positions. Its start is repeated after its end.
  unsigned order[kOrderLength + kMaxChunkRows];

  __device__ static int warps() {
    return kKind == TensorCoreKind::kChained ? kWarpgroupWarps : warp_count();
  }
  __device__ int row_tiles() const { return kWhole ? kMaxRowTiles : plan.row_tiles; }
  __device__ int chunk_rows() const { return kTileSide * row_tiles(); }

  __device__ static uint32_t address(int offset) { return ptx::shared_address() + offset; }
  __device__ SharedTile rows(int offset) const {
    return {address(offset), piece_bytes_of(row_tiles())};
  }

  __device__ static uint32_t weights_at(const TensorCoreLayer& layer, int unit_strip,
                                        int input_strip) {
    return address(layer.weights + unit_strip * kRowTileBytes +
                   input_strip * layer.output_strips * kTileBytes);
  }

  // Points into the scratch array that follows arrays of `bytes_per_tile` in all.
  __device__ std::byte* scratch(int bytes_per_tile, int offset) const {
    return reinterpret_cast<std::byte*>(working_memory(job)) +
           static_cast<size_t>(plan.tiles()) * bytes_per_tile + offset;
  }
};

// This view of a chunk's rows is small enough to stay in registers.
template <TensorCoreKind kKind>
class ChunkRows {
 public:
  __device__ explicit ChunkRows(const TensorCoreBlock<kKind>& block)
      : row_tiles_(ptx::uniform(block.row_tiles())),
        ones_(ptx::uniform(block.address(block.plan.ones))) {}

  __device__ int row_tiles() const {
    return TensorCoreBlock<kKind>::kWhole ? kMaxRowTiles : row_tiles_;
  }
  __device__ SharedTile at(uint32_t address) const {
    return {address, piece_bytes_of(row_tiles())};
  }
  // A piece step of 0 repeats the one piece of ones.
  __device__ SharedTile ones() const { return {ones_, 0}; }

 private:
  int row_tiles_;
  uint32_t ones_;
};

// These are the arguments of the forward and backward pass over one chunk.
struct Pass {
  const ChunkInfo& chunk;
  int buffer;  // This is the offset from the first buffer of records to the chunk's.
  bool has_dropout;
  double& loss;  // This is the lane's part of the weighted sum. A pass adds one float to it.
};

}  // namespace lockstep::kernels::cuda
