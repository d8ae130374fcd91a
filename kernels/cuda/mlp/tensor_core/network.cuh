// This kernel trains an MLP on tensor cores, with float16 operands and float32 sums and weights.
//
// Mapping:    block b owns job b from its first epoch to its last. A chunk has two phases: the
//             passes split its events and units among the warps, and the optimiser its weights.
// Invariants: the job's arrays are current between epochs, when scoring reuses the shared memory.
//             The plan follows from the shape and the batch size, so a job's arithmetic is its own.
#pragma once

#include <type_traits>

#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/tensor_core/chained_passes.cuh"
#include "kernels/cuda/mlp/tensor_core/dropout.cuh"
#include "kernels/cuda/mlp/tensor_core/optimizer.cuh"
#include "kernels/cuda/mlp/tensor_core/validation.cuh"

namespace lockstep::kernels::cuda {

template <TensorCoreKind kKind, bool kIsPlain>
class TensorCoreNetwork {
 public:
  __device__ TensorCoreNetwork(const MlpLaunch& launch, TensorCoreBlock<kKind>& block)
      : launch_(launch), block_(block), warp_(ptx::uniform(warp_index())) {}

  __device__ __forceinline__ void train(const EpochSlice& slice, double& loss) {
    begin(slice);
    const auto [first, end] = block_.slice.positions;
    const RecordLoader<kKind> loader(launch_, block_, warp_);
    loader.begin(first);
    write_layer_gemms(block_);
    __syncthreads();
    if (first < end) loader.fetch_training(first, 0);
    const Passes passes(launch_, block_, warp_);
    TensorCoreOptimizer<kKind> optimizer(block_, warp_);

    const int buffer_bytes = ptx::uniform(block_.plan.buffer_bytes);
    const bool has_two_buffers = kChained || buffer_bytes != 0;
    const bool has_dropout = !kIsPlain && ptx::uniform(block_.dropout.threshold) > 0;
    int parity = 0;
    for (bool more = first < end; more; parity ^= 1) {
      ptx::wait_for_copies();
      sync_tiles();
      const ChunkInfo& chunk = block_.chunks[parity];
      if (has_dropout) [[unlikely]] {
        draw_dropout_masks(block_, chunk);
        __syncthreads();
      }
      passes.train({chunk, parity * buffer_bytes, has_dropout, loss}, [&] {
        const ChunkInfo now = chunk;
        if (is_planner()) plan_chunk(now, block_.config, parity ^ 1);
        if (has_two_buffers) loader.fetch_training(now.next(), (parity ^ 1) * buffer_bytes);
        loader.look_ahead(now.start, now.next());
      });
      parity = ptx::uniform(parity);  // The step then takes only uniform registers.
      const UpdateParams params = optimizer.params_of(parity);
      more = chunk.next() < block_.config.end;
      sync_tiles();
      kIsPlain ? optimizer.take_adam_step(params) : optimizer.accumulate(params);
      if (has_two_buffers) continue;
      __syncthreads();
      loader.fetch_training(chunk.next(), 0);
    }
    ptx::wait_for_copies();
    sync_tiles();
    optimizer.finish();
    if (first < end && BlockTeam::leads()) {
      block_.job.progress->steps = block_.chunks[parity ^ 1].steps;
    }
  }

  __device__ __forceinline__ void validate(IndexRange events) const {
    validate_chunks(launch_, block_, warp_, events, 0, 1);
  }

 private:
  static constexpr bool kChained = kKind == TensorCoreKind::kChained;
  using Passes = std::conditional_t<kChained, ChainedPasses, LayeredPasses<kKind>>;

  // In the largest blocks, this warp's warpgroup neither computes the loss nor loads records.
  __device__ bool is_planner() const { return warp_ == block_.warps() / 2; }

  __device__ __forceinline__ void begin(const EpochSlice& slice) const {
    BlockTeam::for_each(block_.plan.partials / 16, [](int i) { shared_at<uint4>(0)[i] = {}; });
    if (is_planner()) {
      const TrainConfig& config = block_.job.config;
      const StepConfig step_config = StepConfig::of(config, slice);
      plan_chunk({.start = slice.positions.begin, .steps = block_.job.progress->steps}, step_config,
                 0);
      if (lane_index() == 0) {
        block_.slice = slice;
        block_.dropout = Dropout::of_epoch(config, slice.epoch);
        block_.config = step_config;
      }
    }
    __syncthreads();
  }

  // Writes the ChunkInfo that follows `last`.
  __device__ __forceinline__ void plan_chunk(const ChunkInfo& last, const StepConfig config,
                                             int parity) const {
    ChunkInfo chunk{.start = last.next()};
    const bool continues = last.later_rows > 0;
    const int left =
        continues ? last.later_rows : lesser(config.batch_size, config.end - chunk.start);
    chunk.rows = lesser(left, block_.chunk_rows());
    chunk.earlier_rows = continues ? last.earlier_rows + last.rows : 0;
    chunk.later_rows = left - chunk.rows;
    StepCount steps = last.steps;
    const OptimizerStep step =
        config.next_step(steps, chunk.earlier_rows + left, launch_.delta_scale);
    chunk.size = step.size;
    chunk.gradient_scale = step.gradient_scale;
    chunk.steps = chunk.later_rows == 0 ? steps : last.steps;
    if (lane_index() == 0) block_.chunks[parity] = chunk;
  }

  const MlpLaunch& launch_;
  TensorCoreBlock<kKind>& block_;
  int warp_;
};

template <TensorCoreKind kKind>
constexpr int kMaxThreads =
    (kKind == TensorCoreKind::kChained ? kWarpgroupWarps : kMaxWarps) * kWarpSize;

template <TensorCoreKind kKind, bool kIsPlain = false>
__global__ void __launch_bounds__(kMaxThreads<kKind>, kKind == TensorCoreKind::kChained ? 2 : 1)
    train_on_tensor_cores([[maybe_unused]] const __grid_constant__ MlpLaunch launch) {
#if __CUDA_ARCH__ >= 800
  __shared__ TensorCoreBlock<kKind> block;
  static_assert(sizeof block + 256 <= kStaticSharedBytes);
  if (BlockTeam::leads()) {
    block.job = launch.jobs[blockIdx.x];
    block.plan = launch.plans[blockIdx.x];
  }
  BlockTeam::sync();
  TensorCoreNetwork<kKind, kIsPlain> network(launch, block);
  run_window<1>(network, launch, &block.job);
#else
  __trap();  // The host checks the kernel's version before it offers mixed precision.
#endif
}

}  // namespace lockstep::kernels::cuda
