// Trains an MLP on tensor cores: float16 operands, float32 sums and master weights.
//
// Mapping:    block b owns job b from its first epoch to its last. A chunk has two phases, with a
//             barrier after each: the passes share out its events, and the optimiser its weights.
// Invariants: the job's arrays are current between epochs, when scoring reuses the shared memory.
//             The plan follows from the shape and the batch size, so a job's arithmetic is its own.
#pragma once

#include "kernels/cuda/block_epochs.cuh"
#include "kernels/cuda/tile_chained.cuh"
#include "kernels/cuda/tile_dropout.cuh"
#include "kernels/cuda/tile_feed.cuh"
#include "kernels/cuda/tile_layered.cuh"
#include "kernels/cuda/tile_optimizer.cuh"

namespace lockstep::kernels {

template <TileClass kClass>
class TileNetwork {
 public:
  __device__ TileNetwork(const MlpLaunch& launch, TileBlock& block)
      : launch_(launch), block_(block), warp_(uniform_warp_index()) {}

  __device__ __forceinline__ void train(const Lap& lap, double& loss) {
    using Passes =
        std::conditional_t<(kClass.chain_strips > 0), ChainedPasses<kClass>, LayeredPasses<kClass>>;
    begin(lap);
    TileFeed<kClass> feed(launch_, block_);
    feed.look_ahead(lap.positions.begin);
    __syncthreads();
    if (lap.positions.begin < lap.positions.end) feed.fetch_training(lap.positions.begin, 0);
    const Passes passes(launch_, block_, warp_);
    TileOptimizer<kClass> optimizer(launch_, block_, warp_);

    for (int buffer = 0;; buffer ^= 1) {
      ptx::await_copies();
      __syncthreads();
      const Turn& turn = block_.turns[buffer];
      if (turn.rows == 0) break;
      const bool drops = block_.dropout.threshold > 0;
      feed.fetch_training(turn.start + turn.rows, buffer ^ 1);
      if (drops) {
        draw_dropout_masks(block_, turn);
        __syncthreads();
      }
      passes.train(buffer, drops, loss);
      __syncthreads();
      optimizer.learn(buffer);
      feed.look_ahead(turn.start + turn.rows + chunk_rows());
      if (plans())
        plan_turn(block_.planned.next(block_.lap.positions.end, block_.job.recipe.batch_size),
                  buffer ^ 1);
    }
    optimizer.finish();
    if (BlockTeam::leads()) block_.job.progress->steps = block_.steps;
  }

  __device__ __forceinline__ void validate(Stretch events) const {
    if (events.begin == events.end) return;
    const TileFeed<kClass> feed(launch_, block_);
    const LayeredPasses<kClass> passes(launch_, block_, warp_);
    feed.fetch_validation(events.begin, events, 0);
    for (int start = events.begin, buffer = 0;; start += chunk_rows(), buffer ^= 1) {
      ptx::await_copies();
      __syncthreads();
      if (start >= events.end) return;
      feed.fetch_validation(start + chunk_rows(), events, buffer ^ 1);
      passes.validate(buffer, {start, events.end});
    }
  }

 private:
  __device__ int chunk_rows() const { return kTileSide * block_.row_tiles<kClass>(); }

  // The last warp has the fewest tiles, and so the time for it.
  __device__ static bool plans() { return threadIdx.x + 1 == warps_of_block<kClass>() * kWarpSize; }

  __device__ __forceinline__ void begin(const Lap& lap) const {
    BlockTeam::for_each(block_.plan.partials / 16, [](int i) { on_chip<uint4>(0)[i] = {}; });
    BlockTeam::for_each(kOrderLength + kMaxChunkRows, [&](int i) { block_.order[i] = 0; });
    if (plans()) {
      const Recipe& recipe = block_.job.recipe;
      block_.lap = lap;
      block_.dropout = Dropout::of_epoch(recipe, lap.epoch);
      block_.rate = recipe.optimizer.rate_in(lap.epoch, recipe.epochs);
      block_.steps = block_.job.progress->steps;
      plan_turn(
          Chunk<>::at(lap.positions.begin, lap.positions.end, recipe.batch_size, chunk_rows()), 0);
    }
    __syncthreads();
  }

  __device__ __forceinline__ void plan_turn(const Chunk<> chunk, int buffer) const {
    block_.planned = chunk;
    Turn turn{chunk.start, chunk.rows(), chunk.start - chunk.batch_start, chunk.ends_batch()};
    if (turn.rows > 0 && turn.ends_batch) {
      const float scale =
          FastMath::divide(1, launch_.delta_scale * static_cast<float>(chunk.batch_rows()));
      turn.step = block_.steps.next(block_.job.recipe.optimizer, block_.rate, scale);
    }
    block_.turns[buffer] = turn;
  }

  const MlpLaunch& launch_;
  TileBlock& block_;
  int warp_;
};

template <TileKind kKind>
constexpr TileClass kClassOf = kTileClasses[kKind];

template <TileKind kKind>
__global__ void __launch_bounds__(kClassOf<kKind>.warps* kWarpSize, kClassOf<kKind>.blocks)
    train_on_tiles([[maybe_unused]] const __grid_constant__ MlpLaunch launch) {
#if __CUDA_ARCH__ >= 800
  __shared__ TileBlock block;
  static_assert(sizeof block + 256 <= kStaticSharedBytes);
  if (BlockTeam::leads()) {
    block.job = launch.jobs[blockIdx.x];
    block.plan = launch.plans[blockIdx.x];
  }
  BlockTeam::sync();
  TileNetwork<kClassOf<kKind>> network(launch, block);
  run_window<1>(network, launch, &block.job);
#else
  __trap();  // the host checks the kernel's version before it offers mixed precision
#endif
}

}  // namespace lockstep::kernels
